"""Each format of table that can be written back, with some cells set and all else as it was."""
