"""Labelling a table: by asking, row by row, or by a model all at once."""
