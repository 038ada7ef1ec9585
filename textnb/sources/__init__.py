"""Files, folders and mailboxes to documents and rows. `locations` chooses among the three kinds of reader."""
