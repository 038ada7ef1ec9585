"""What a file's suffix says that it holds."""

WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
JSON = (".json", ".jsonl", ".ndjson")
DELIMITED = (".csv", ".tsv", ".tab")
TABLES = (*WORKBOOKS, *JSON, *DELIMITED)

HTML = (".html", ".htm", ".xhtml")
# Files whose lines never stand alone.
DOCUMENTS = (".md", ".markdown", ".pdf", ".docx", *HTML)

# Only a file with some other suffix is looked into for mail headers.
NOT_MAIL = frozenset((".txt", *TABLES, *DOCUMENTS))
