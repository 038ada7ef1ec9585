"""Counts, and all that is worked out from them. Arrays only: no text and no files."""
