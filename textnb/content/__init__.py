"""Bytes, text and HTML: what the readers of mail and of all other files share."""
