"""From a file to a Table: by its content, and else by its name."""

import re
from dataclasses import replace
from functools import partial

from textnb.content.files import Source
from textnb.core import limits
from textnb.core.patterns import regex
from textnb.errors import CorpusError, listed
from textnb.sources import formats, transcripts
from textnb.sources.archives import file_or_members, only_table
from textnb.sources.inputs import starter
from textnb.sources.options import ReadOptions
from textnb.sources.streams import Layout, TextFile
from textnb.sources.tabular.columns import shapes
from textnb.sources.tabular.layout.headers import is_serial_name
from textnb.sources.tabular.layout.sections import NOTE_ROWS
from textnb.sources.tabular.layout.sheets import Sheet
from textnb.sources.tabular.readers import nested
from textnb.sources.tabular.readers.arff import ARFF_START, arff_layout
from textnb.sources.tabular.readers.compound import BARE_WORKBOOK
from textnb.sources.tabular.readers.delimited import sniff
from textnb.sources.tabular.readers.jsonrows import JsonLines, cells_of, keys_of, load_values, values_by_line
from textnb.sources.tabular.readers.labelled_lines import fasttext_layout, label_word_layout
from textnb.sources.tabular.table import Loaded, Streamed, Table, headed_table, keyed_table, sample_of

_SEPARATOR_NAMES = {"\t": "tab", ",": "comma", ";": "semicolon"}
_WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0", BARE_WORKBOOK)
_MARKUP = regex(r"\s*+<(?:\?xml|!doctype|!--|html|head|meta|style|body|table)\b", re.IGNORECASE)


def find_table(name: str) -> Source:
    """The file, or the one table in an archive. "-" is standard input, which the result keeps."""
    found = starter(name, ".csv") or file_or_members(name)
    if isinstance(found, Source):
        return found
    files = [file for file in found if isinstance(file, Source)]
    return only_table(name, [file for file in files if formats.format_of(file).kind == "table"] or files)


def open_table(where: str | Source, reading: ReadOptions) -> Table:
    """A table of any format, by its path or from an identified file. Every table is opened here."""
    source = find_table(where) if isinstance(where, str) else where
    if formats.format_of(source).kind == "unread":
        raise formats.unread(source)
    start = source.head()
    if source.suffix in formats.WORKBOOKS and (not start or start.startswith(_WORKBOOK_STARTS)):
        from textnb.sources.tabular.readers.workbooks import read_sheet

        return _sheet_table(source, read_sheet(source), reading)
    if source.suffix == ".parquet":
        from textnb.sources.tabular.readers.parquet import Parquet

        grid = Parquet(source)
        return keyed_table(source.name, grid, grid.names(), "Parquet")
    # Many programs export text or HTML under the name of a workbook.
    file, head = TextFile.inspect(source, reading.encoding)
    if _MARKUP.match(head) and re.search(r"<(?:\w+:)?(?:table|workbook)\b", head, re.IGNORECASE):
        from textnb.sources.tabular.readers.markup import read_markup_table

        text = source.text(reading.encoding, limits.UNPACKED_SIZE)[0]
        return _sheet_table(source, read_markup_table(text, source.name), reading)
    return _text_table(file, head, reading)


def as_corpus(table: Table, reading: ReadOptions) -> tuple[Table, ReadOptions]:
    """The table as labelled rows, which have two more layouts, and the options that fit the result."""
    if not table.sample:
        raise CorpusError(f"{table.name}: there are no rows to learn from. Check that it is the right file.")
    if reading.label_column == "header" and "header" not in map(str.lower, table.columns):
        return _label_for_each_column(table), replace(reading, label_column=None)
    if isinstance(table.grid, Streamed) and table.separator == "," and shapes.is_undivided(table):
        lines = [cells[0] for _, cells in sample_of(table.grid.file, Layout())]
        if layout := label_word_layout(lines):
            grid = Streamed(table.grid.file, layout)
            return headed_table(table.name, grid, reading, ["a word on each line is its label"]), reading
    return table, reading


def _text_table(file: TextFile, head: str, reading: ReadOptions) -> Table:
    name, suffix = file.source.name, file.source.suffix
    like_json = suffix not in formats.DELIMITED and transcripts.JSON_START.match(head)
    if suffix in formats.JSON or like_json:
        return _json_table(file, head, reading)
    if suffix in (".yml", ".yaml"):
        values = nested.load_yaml(file.source, reading.encoding)
        return _table_of_values(name, nested.rows_in(values, name), "YAML", reading)
    if transcripts.is_rasa_markdown(head, suffix):
        return _table_of_values(
            name, nested.load_markdown(file.source, reading.encoding), "Rasa's Markdown", reading
        )
    if suffix not in formats.DELIMITED and (entries := transcripts.entries_layout(head)):
        return _entries_table(file, entries, reading)
    if ARFF_START.match(head):
        arff = arff_layout(file)
        return keyed_table(name, Streamed(file, arff), arff.names, "ARFF")
    if suffix != ".csv" and (fasttext := fasttext_layout(head)):
        return keyed_table(name, Streamed(file, fasttext), ("label", "text"), "fastText lines")
    layout = sniff(head, suffix, partial(sample_of, file, notes=NOTE_ROWS))
    remarks = [f"{_SEPARATOR_NAMES.get(layout.separator, repr(layout.separator))}-separated"]
    if file.codec != "utf-8":
        remarks.append(f"in {file.codec}")
    return headed_table(name, Streamed(file, layout), reading, remarks)


def _entries_table(file: TextFile, entries: transcripts.Entries, reading: ReadOptions) -> Table:
    name, start = file.source.name, "a date and a name" if entries.named else "a date"
    remark = "WhatsApp's export" if entries.whatsapp else f"entries that begin with {start}"
    table = keyed_table(name, Streamed(file, entries), transcripts.COLUMNS, remark)
    if entries.whatsapp or reading.text_columns:
        return table
    choice = f"To choose otherwise, name some of {listed(table.columns)} with --text-column"
    return replace(
        table, warning=f"{name}: its lines begin with {start}, so only what follows is text. {choice}."
    )


def _sheet_table(source: Source, found: Sheet, reading: ReadOptions) -> Table:
    rows, sheet, others, margin = found
    table = headed_table(source.name, Loaded(rows), reading, [f"sheet {sheet!r}"])
    # Cells to the right of the table are notes, not text that has run over.
    width = len(table.columns)
    for _, cells in [*rows, *filter(None, [table.header])]:
        del cells[width:]
    left_out = (
        f"{source.name}: only sheet {sheet!r} is read. Save {', '.join(map(repr, others))} apart to use it."
    )
    return replace(table, warning=left_out if others else table.warning, sheet=(sheet, margin))


def _json_table(file: TextFile, head: str, reading: ReadOptions) -> Table:
    name = file.source.name
    first, _, rest = head.strip().partition("\n")
    # Whatever the suffix, a file whose first line is a whole value, of several, has a value a line.
    opens_more = first.rstrip().endswith(("{", "[", ",", ":"))
    by_line = rest and not opens_more and any(values_by_line([first, rest.partition("\n")[0]]))
    if by_line or (file.source.suffix != ".json" and not rest and first.startswith("{")):
        values = [*values_by_line(cells[0] for _, cells in sample_of(file, Layout()))]
        if nested.are_rows(values, name):
            keys = keys_of(values)
            grid = Streamed(file, JsonLines(keys))
            if keys:
                return keyed_table(name, grid, keys, "JSON Lines")
            return headed_table(name, grid, reading, ["JSON Lines"])
    rows = nested.rows_in(load_values(file.source, reading.encoding), name)
    return _table_of_values(name, rows, "JSON", reading)


def _table_of_values(name: str, values: list[object], remark: str, reading: ReadOptions) -> Table:
    keys = keys_of(values)
    grid = Loaded([(number, cells_of(value, keys)) for number, value in enumerate(values, 1)])
    return keyed_table(name, grid, keys, remark) if keys else headed_table(name, grid, reading, [remark])


def _label_for_each_column(table: Table) -> Table:
    """A row for each cell of a table whose header has the labels."""
    rows = [*table]
    names = table.columns if table.keyed else table.header[1] if table.header else rows.pop(0)[1]
    pairs = [
        (line, [name, cell])
        for line, cells in rows
        for name, cell in zip(names, cells, strict=False)
        if cell and name.strip() and not is_serial_name(name)
    ]
    return keyed_table(table.name, Loaded(pairs), ("label", "text"), "a column of texts for each label")
