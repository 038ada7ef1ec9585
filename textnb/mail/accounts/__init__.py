"""Saved mail accounts: their files, their set-up, and the mail that they never junk."""
