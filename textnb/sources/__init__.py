"""Files, folders and mailboxes to documents and rows.

Each name is imported on first use, so that reading one text file loads no table or mail reader.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from textnb.sources.columns import find_column as find_column
    from textnb.sources.columns import find_label_column as find_label_column
    from textnb.sources.decoding import decode as decode
    from textnb.sources.files import read_text as read_text
    from textnb.sources.filing import file_under as file_under
    from textnb.sources.html import Html as Html
    from textnb.sources.html import read_html as read_html
    from textnb.sources.labels import clean_label as clean_label
    from textnb.sources.labels import label_warnings as label_warnings
    from textnb.sources.lines import read_lines as read_lines
    from textnb.sources.locations import corpus_parts as corpus_parts
    from textnb.sources.locations import input_parts as input_parts
    from textnb.sources.parts import Notice as Notice
    from textnb.sources.parts import Part as Part
    from textnb.sources.parts import Reading as Reading
    from textnb.sources.table import Table as Table
    from textnb.sources.table import read_table as read_table
else:
    _EXPORTS = {
        "columns": ("find_column", "find_label_column"),
        "decoding": ("decode",),
        "files": ("read_text",),
        "filing": ("file_under",),
        "html": ("Html", "read_html"),
        "labels": ("clean_label", "label_warnings"),
        "lines": ("read_lines",),
        "locations": ("corpus_parts", "input_parts"),
        "parts": ("Notice", "Part", "Reading"),
        "table": ("Table", "read_table"),
    }
    __all__ = [name for names in _EXPORTS.values() for name in names]

    def __getattr__(name: str) -> object:
        for module, names in _EXPORTS.items():
            if name in names:
                globals()[name] = getattr(import_module(f"{__name__}.{module}"), name)
                return globals()[name]
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
