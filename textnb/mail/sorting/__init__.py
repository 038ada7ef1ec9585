"""Move mail into the folders of its labels, learn from the user's own moves, and undo."""
