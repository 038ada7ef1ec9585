"""Files, folders and mailboxes to documents and rows."""

from textnb.sources.columns import find_column, find_label_column
from textnb.sources.decoding import decode
from textnb.sources.files import read_text
from textnb.sources.filing import file_under
from textnb.sources.html import Html, read_html
from textnb.sources.labels import clean_label, label_warnings
from textnb.sources.lines import read_lines
from textnb.sources.locations import corpus_parts, input_parts
from textnb.sources.parts import Notice, Part, Reading
from textnb.sources.table import Table, read_table

__all__ = [
    "Html",
    "Notice",
    "Part",
    "Reading",
    "Table",
    "clean_label",
    "corpus_parts",
    "decode",
    "file_under",
    "find_column",
    "find_label_column",
    "input_parts",
    "label_warnings",
    "read_html",
    "read_lines",
    "read_table",
    "read_text",
]
