"""Input past a limit is refused, small files that unfold too, and no file ends a run."""

import gzip
import io
import re
import struct
import sys
import zipfile
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from sources.packing import compound_file, zipped
from sources.reading import ROWS, as_bytes, corpus, inputs, pdf, pipe_in, workbook, write
from support import run

from textnb.content.files import PART_SIZE
from textnb.core import limits
from textnb.errors import CorpusError


def test_the_documented_limits_are_the_real_ones():
    page = (Path(__file__).parents[2] / "docs/files.md").read_text("utf-8")
    rows = re.findall(r"^\|.*\| ([\d,]+)( MB)? \| `(\w+)` \|$", page, re.MULTILINE)
    stated = {name: int(n.replace(",", "")) * (limits.MEGABYTE if unit else 1) for n, unit, name in rows}
    assert stated == {name: n for name, n in vars(limits).items() if name.isupper() and name != "MEGABYTE"}


def test_a_document_at_the_limit_is_read_and_one_past_it_is_not(tmp_path):
    path = write(tmp_path / "a.txt", b"a" * limits.DOCUMENT_SIZE)
    assert len(inputs(path).texts[0]) == limits.DOCUMENT_SIZE
    write(path, b"a" * (limits.DOCUMENT_SIZE + 1))
    assert "over the limit of 20 MB" in inputs(path).said("failure")


@pytest.mark.parametrize(("name", "byte"), [("a.txt.gz", b"a"), ("a.csv.gz", b"a"), ("a.json.gz", b" ")])
def test_a_line_that_unpacks_to_10_gb(tmp_path, name, byte):
    path = write(tmp_path / name, gzip.compress(byte * 10_000_000) * 1000)
    assert "over the limit" in inputs(path).said("failure")
    with pytest.raises(CorpusError, match="over the limit"):
        corpus(path)


def test_an_endless_line_on_a_pipe(monkeypatch):
    pipe_in(monkeypatch, b"one\n" + b"a" * (limits.DOCUMENT_SIZE + 1))
    result = inputs("-", lines=True)
    assert result.texts == ["one"]
    assert "-:2: the line is over the limit" in result.said("failure")


def test_a_workbook_that_unpacks_too_far(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "UNPACKED_SIZE", limits.MEGABYTE)
    data = io.BytesIO(as_bytes(workbook(A=ROWS)))
    with zipfile.ZipFile(data, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/padding.xml", " " * limits.MEGABYTE)
    with pytest.raises(CorpusError, match="once unpacked"):
        corpus(write(tmp_path / "a.xlsx", data.getvalue()))


def test_a_sheet_with_one_far_cell(tmp_path):
    book = workbook(A=ROWS)
    book["A"]["XFD1048576"] = "stray"
    with pytest.raises(CorpusError, match="reaches to XFD1048576"):
        corpus(write(tmp_path / "a.xlsx", as_bytes(book)))


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.html", "<div>" * (limits.HTML_DEPTH + 1), "nested over"),
        ("a.html", "<br>" * (limits.HTML_TAGS + 1), "tags"),
        ("a.json", "[" * 100_000, "nested too deeply"),
        ("a.csv", "a," * limits.COLUMNS + "a", "columns"),
    ],
    ids=["depth", "tags", "json", "columns"],
)
def test_past_a_limit_on_structure(tmp_path, name, content, cause):
    assert cause in inputs(write(tmp_path / name, content)).said("failure")


def test_a_label_that_is_too_long(tmp_path):
    with pytest.raises(CorpusError, match=r"a\.csv:2: the label .*--label-column"):
        corpus(write(tmp_path / "a.csv", f"text,label\nham,{'a' * (limits.LABEL_LENGTH + 1)}\n"))


LONG = "long " * 6000
_NAMES = " ".join(
    f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"' for name in ("office", "table", "text")
)


def opendocument(kind, body):
    content = f"<office:document-content {_NAMES}><office:body><office:{kind}>{body}</office:{kind}>"
    return zipped(
        {
            "mimetype": f"application/vnd.oasis.opendocument.{kind}",
            "META-INF/manifest.xml": "<manifest/>",
            "content.xml": f"{content}</office:body></office:document-content>",
        }
    )


def ods(*rows, sheets=1):
    tables = (f'<table:table table:name="S{n}">{"".join(rows)}</table:table>' for n in range(sheets))
    return opendocument("spreadsheet", "".join(tables))


def row(*cells, times=1):
    return f'<table:table-row table:number-rows-repeated="{times}">{"".join(cells)}</table:table-row>'


def cell(text=None, times=1):
    start = f'<table:table-cell table:number-columns-repeated="{times}"'
    if text is None:
        return f"{start}/>"
    return f'{start} office:value-type="string"><text:p>{text}</text:p></table:table-cell>'


def xlsx(rows, after=""):
    """With LONG as its first shared string."""
    archive = zipfile.ZipFile(io.BytesIO(as_bytes(workbook(A=[]))))
    parts = {name: archive.read(name) for name in archive.namelist()}
    parts["xl/sharedStrings.xml"] = f"<sst><si><t>{LONG}</t></si></sst>"
    parts["xl/worksheets/sheet1.xml"] = f"<worksheet><sheetData>{rows}</sheetData>{after}</worksheet>"
    return zipped(parts)


def xlsb(row, column, uses):
    def record(kind, body):
        size = len(body)
        return bytes([kind, size & 127 | 128, size >> 7 & 127 | 128, size >> 14]) + body

    sheet = record(0, struct.pack("<I", row)) + record(7, struct.pack("<3I", column, 0, 0)) * uses
    strings = record(19, struct.pack("<BI", 0, len(LONG)) + LONG.encode("utf-16-le"))
    return zipped({"xl/sharedStrings.bin": strings, "xl/worksheets/sheet1.bin": sheet})


def xls(row, column, uses):
    """Its second string has 2,000 characters, and runs on into another record with wider ones."""

    def record(kind, body=b""):
        return struct.pack("<HH", kind, len(body)) + body

    strings = record(0xFC, bytes(8) + b"\1\0\0a" + struct.pack("<HB", 2000, 0) + b"a" * 1900)
    strings += record(0x3C, b"\1" + b"a\0" * 100) + record(0x0A)
    book = record(0x85, struct.pack("<I", 8 + len(strings))) + strings
    return compound_file({"Workbook": book + record(0xFD, struct.pack("<3HI", row, column, 0, 1)) * uses})


def parquet(nested):
    texts = pa.DictionaryArray.from_arrays(pa.array([0] * 5000), [LONG * 200])
    column = pa.ListArray.from_arrays([0, 5000], texts) if nested else texts
    data = io.BytesIO()
    pq.write_table(pa.table({"text": column}), data, compression="zstd", store_schema=False)
    return data.getvalue()


SHARED, ONE = '<row><c t="s"><v>0</v></c></row>', "<c><v>1</v></c>"
UNFOLDING = {
    "rows.ods": lambda: ods(row(cell("hi", 1000), times=90_000)),
    "long.ods": lambda: ods(row(cell(LONG), times=1_000_000)),
    "spaces.ods": lambda: ods(row(cell('a<text:s text:c="2000000000"/>'))),
    "cell.ods": lambda: ods(row(cell("text")), row(cell(LONG * 700))),
    "far.ods": lambda: ods(row(cell("a")), row(cell(), times=1_000_000), row(cell(None, 1000), cell("b"))),
    "sheets.ods": lambda: ods(row(cell("a")), row(cell(), times=900_000), row(cell("b", 10)), sheets=50),
    "shared.xlsx": lambda: xlsx(SHARED * 100_000),
    "unplaced.xlsx": lambda: xlsx(f'<row>{ONE * 5000}</row><row r="1000000">{ONE}</row>'),
    "far.xlsx": lambda: xlsx(f"{SHARED}<row><c s='0' r='XFD1048576'><v>1</v></c></row>"),
    "merged.xlsx": lambda: xlsx(
        f'{SHARED}<row r="100000">{ONE}</row>', '<mergeCells><mergeCell ref="A1:A100000"/></mergeCells>'
    ),
    "shared.xlsb": lambda: xlsb(0, 0, 10_000),
    "far.xlsb": lambda: xlsb(1_000_000, 16_000, 1),
    "far.xls": lambda: xls(65_000, 60_000, 1),
    "spans.xls": lambda: f'<table><tr><td rowspan="99999">{LONG}<td>a' + "<tr><td>a" * 10_000,
    "dictionary.parquet": lambda: parquet(nested=False),
    "list.parquet": lambda: parquet(nested=True),
}


@pytest.mark.parametrize("name", UNFOLDING)
def test_a_small_file_that_unfolds_is_refused_and_the_next_is_read(tmp_path, name):
    assert write(tmp_path / name, UNFOLDING[name]()).stat().st_size < 200_000
    write(tmp_path / "z.txt", "next")
    result = inputs(tmp_path)
    assert re.search(f"{name}:.*over the limit", result.said("failure"))
    assert result.texts == ["next"]


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux limits a process's memory")
@pytest.mark.slow
def test_a_pdf_whose_drawings_draw_each_other_is_refused_and_the_next_is_read(tmp_path):
    def drawing(number, content):
        inner = f"/Resources<</XObject<</X {number + 1} 0 R>>>>"
        head = f"<</Subtype/Form/BBox[0 0 9 9]{inner}/Length {len(content)}>>"
        return f"{number} 0 obj\n{head}stream\n{content}\nendstream\nendobj\n"

    page = pdf("a) Tj ET /X Do BT (b").decode().replace("/Resources<<", "/Resources<</XObject<</X 6 0 R>>")
    drawings = "".join(drawing(number, "/X Do " * 10) for number in range(6, 16)) + drawing(16, "")
    write(tmp_path / "a.pdf", page.replace("trailer", f"{drawings}trailer"))
    write(tmp_path / "z.pdf", pdf("next"))
    result = inputs(tmp_path)
    assert re.search("a.pdf: .*over the limit", result.said("failure"))
    assert result.texts == ["next"]


def test_a_long_pdf_is_read_to_its_end(tmp_path):
    pages = limits.SORTED_TEXT // 20
    data = pdf("one of many pages here").replace(
        b"[3 0 R]/Count 1", b"[%s]/Count %d" % (b"3 0 R " * pages, pages)
    )
    assert inputs(write(tmp_path / "a.pdf", data)).texts == ["\n".join(["one of many pages here"] * pages)]


def test_a_shared_string_of_an_xls_file_counts_for_each_cell(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "UNPACKED_SIZE", 200_000)
    assert "written out" in inputs(write(tmp_path / "a.xls", xls(0, 0, 100))).said("failure")
    assert "written out" not in inputs(write(tmp_path / "a.xls", xls(0, 0, 90))).said("failure")


def test_the_empty_rows_and_cells_that_pad_a_sheet_are_free(tmp_path):
    rest = cell(None, 16_383)
    rows = row(cell("text"), rest), row(cell("twice"), rest, times=2), row(rest, times=1_048_000)
    assert inputs(write(tmp_path / "a.ods", ods(*rows, sheets=3))).texts == ["twice", "twice"]


def test_repeats_in_a_text_document_are_read_once(tmp_path):
    table = row(cell('a<text:s text:c="2000000000"/>b', 1000), times=1_000_000)
    assert inputs(write(tmp_path / "a.odt", opendocument("text", table))).texts == ["a b"]


@pytest.mark.parametrize("error", [MemoryError(), RecursionError(), ZeroDivisionError()], ids=repr)
@pytest.mark.parametrize("size", [10, PART_SIZE], ids=["small", "large"])
@pytest.mark.usefixtures("here")
def test_any_error_of_one_file_is_reported_and_the_run_goes_on(tmp_path, monkeypatch, error, size):
    def fail(*arguments):
        raise error

    monkeypatch.setattr("textnb.sources.tabular.opening.sniff", fail)
    for number, (label, text) in enumerate(ROWS):
        write(tmp_path / f"Library/{label}/{number}.txt", text)
    run("train", "Library")
    for folder in "In", "Library/ham":
        write(tmp_path / folder / "a.csv", "text\n" + "a" * size)
    write(tmp_path / "In/z.txt", "Cheap pills for you")

    classified = run("classify", "In", "--jobs", "1", code=1)
    assert "a.csv: " in classified.stderr
    assert "z.txt" in classified.stdout
    assert "a.csv: " in run("train", "Library", "-m", "other.model", "--jobs", "1", code=1).stderr
    assert "z.txt" in run("sort", "In", "--into", "Library", "--dry-run").output
