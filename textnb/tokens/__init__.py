"""Text to words, and words to feature keys."""
