"""Sizes past which input is refused. docs/files.md has them in one table."""

MEGABYTE = 1_000_000

# One document, table row or mail message, in bytes as read or characters as given.
DOCUMENT_SIZE = 20 * MEGABYTE
LABELS = 10_000
