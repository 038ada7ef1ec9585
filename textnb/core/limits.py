"""Sizes past which input is refused. docs/files.md lists them."""

MEGABYTE = 1_000_000

# One document or table row, in bytes as read or characters as given.
DOCUMENT_SIZE = 20 * MEGABYTE
# An explanation names every word and pair.
EXPLAINED_SIZE = 2 * MEGABYTE
# What cannot be streamed, once unpacked: a workbook, a JSON, PDF or Word file, a table on a pipe.
# A text that a file stores once counts for each cell that holds it.
UNPACKED_SIZE = 200 * MEGABYTE
# The memory of the process that reads PDFs and runs OCR.
PDF_MEMORY = 1_000 * MEGABYTE
# A picture, as it is decoded. An A4 page at 600 dpi has 35 million.
PICTURE_PIXELS = 36_000_000
# Scans and pictures whose text is kept. Past this, the oldest is dropped.
CACHED_SCANS = 20_000
# A zip or tar archive, with those inside it. Together they also come under UNPACKED_SIZE.
ARCHIVE_MEMBERS = 200_000
ARCHIVE_DEPTH = 3
# Rows times columns, filled or not, of all a workbook's sheets: each is held as a dense grid.
SHEET_CELLS = 10_000_000
COLUMNS = 20_000

LABELS = 10_000
# The names that a model starts from.
NAMES = 1000
LABEL_LENGTH = 200
# A model holds the square of this.
VECTOR_DIMENSIONS = 4_096

HTML_DEPTH = 1_000
HTML_TAGS = 500_000

# Mail is never refused, since its sender could then opt out of filtering. Less of it is read.
MAIL_SIZE = 50 * MEGABYTE
MAIL_DEPTH = 100
MAIL_PARTS = 1_000
# Lines that start with "--", any of which may be a boundary.
MAIL_BOUNDARY_LINES = 50_000
# Past any of the three above, this many of the remaining text parts are read, the longest first.
MAIL_LATER_PARTS = 20
MAIL_TEXT = 1 * MEGABYTE
# Past that, this much text is searched for new words, until all distinct words have this many characters.
MAIL_PADDING = 5 * MEGABYTE
MAIL_WORDS = 100_000
MAIL_TAGS = 10_000
# Distinct styles of its tags, and selectors of its style sheets. Past them, all text counts as seen.
MAIL_STYLES = 2_000
MAIL_LINKS = 10_000
# An attachment that starts further on than this is no evidence.
MAIL_ATTACHMENTS = 10 * MEGABYTE
# Headers of one name, and the bytes of one header.
MAIL_HEADERS = 200
MAIL_HEADER_SIZE = 2_000
MAIL_ENCODED_WORDS = 3_000
# Texts whose charset is detected. Later ones are taken for UTF-8 or Western.
MAIL_GUESSES = 10
# The server must hold a message whole to send it back. spamc itself sends none that is larger.
SERVED_SIZE = 270 * MEGABYTE

# A classifier of rows. With the logarithms that are derived from them, these counts take about 700 MB.
TABLE_COUNTS = 30_000_000
# Time grows with the square of the columns that are paired, and the cube of a network's.
PAIRED_COLUMNS = 500
NETWORK_COLUMNS = 200
# One table of a network, or one factor of a query: 400 MB.
NETWORK_CELLS = 50_000_000
# NumPy allows an array 64 axes.
NETWORK_PARENTS = 60

# `sort` takes this many bytes of a file's text, in UTF-8, and judges a larger file by name and type.
SORTED_TEXT = 4_000
SORTED_SIZE = 50 * MEGABYTE

# A gate reads this many characters of a message, from its two ends, and so many fields of so many each.
GATE_TEXT = 5_000
GATE_FIELDS = 20
GATE_FIELD = 200
GATE_ID = 200
# Past these, a gate drops the oldest. A group keeps so many lessons, of so many characters in all, of each
# kind (spam reports, ham reports, trusted messages), and so many newcomers and as many regulars.
GATE_LESSONS = 1_000
GATE_CHARACTERS = 500_000
GATE_MEMBERS = 5_000
GATE_GROUPS = 100_000
