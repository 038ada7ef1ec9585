"""What every package shares: documents, labels, limits, notices and array idioms."""
