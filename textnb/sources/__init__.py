"""Files, folders and mailboxes to documents and rows."""
