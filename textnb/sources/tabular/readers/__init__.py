"""A reader for each format of table, from its bytes to rows of cells."""
