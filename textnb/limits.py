"""Sizes past which input is refused. docs/files.md has them in one table."""

MEGABYTE = 1_000_000

# One document or table row, in bytes as read or characters as given.
DOCUMENT_SIZE = 20 * MEGABYTE
# An explanation names every word and pair.
EXPLAINED_SIZE = 2 * MEGABYTE
# What cannot be streamed, once unpacked: a workbook, a JSON, PDF or Word file, a table on a pipe.
UNPACKED_SIZE = 200 * MEGABYTE
# A zip or tar archive, with those inside it. Together they also come under UNPACKED_SIZE.
ARCHIVE_MEMBERS = 200_000
ARCHIVE_DEPTH = 3
# Rows times columns, filled or not: a sheet is held as a dense grid.
SHEET_CELLS = 10_000_000
COLUMNS = 20_000

LABELS = 10_000
LABEL_LENGTH = 200

# An HTML parser's time grows with the number of tags times their depth.
HTML_DEPTH = 1_000
HTML_TAGS = 500_000

MAIL_SIZE = 50 * MEGABYTE
MAIL_DEPTH = 100
MAIL_PARTS = 1_000

# A classifier of rows. With the logarithms that are derived from them, these counts take about 700 MB.
TABLE_COUNTS = 30_000_000
# Time grows with the square of the columns that are paired, and the cube of a network's.
PAIRED_COLUMNS = 500
NETWORK_COLUMNS = 200
# One table of a network, or one factor of a query: 400 MB.
NETWORK_CELLS = 50_000_000
# NumPy allows an array 64 axes.
NETWORK_PARENTS = 60
