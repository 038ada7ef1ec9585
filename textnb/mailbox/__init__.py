"""Reading messages and mailboxes, and moving mail between folders. Nothing here knows of a model."""
