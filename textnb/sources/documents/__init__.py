"""Files that are one document each, and files with a document on each line."""
