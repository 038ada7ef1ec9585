"""What the columns mean: which hold text, fields, labels and corrections, and how those are read."""
