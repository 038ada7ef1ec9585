"""Mail messages and mailboxes, read and never written."""
