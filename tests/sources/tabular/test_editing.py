"""`classify TABLE -o OUT`, checked with the csv module, json and openpyxl."""

import csv
import datetime
import errno
import gzip
import io
import json
import re
import zipfile
from dataclasses import replace
from pathlib import Path
from unittest.mock import Mock

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl.chart import BarChart, Reference
from openpyxl.styles import Font
from openpyxl.worksheet.table import Table
from sources.reading import as_bytes, as_csv, corpus, inputs, workbook, write
from support import records, run

from textnb import Classifier, Tags
from textnb.core.escapes import escaped
from textnb.core.progress import Progress
from textnb.errors import CorpusError
from textnb.labelling.column import LabelColumn
from textnb.labelling.kept import result_cells
from textnb.labelling.sitting import Labelling, LabelOptions
from textnb.model.settings import Settings
from textnb.sources.options import ReadOptions
from textnb.sources.tabular.editing import EditableTable, row_number

OURS = ["textnb_label", "textnb_probability"]
RISKY = '=cmd|"a,b"<'


@pytest.fixture(autouse=True)
def _model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Classifier().fit(["win cash", "lunch today", "run this"], ["垃圾", "ham", RISKY]).save("textnb.model")


def back(name, content, encoding="utf-8"):
    """The output, which a second run on it leaves as it is."""
    before = write(Path(name), content, encoding).read_bytes()
    output = Path(f"out-{name}")
    run("classify", name, "-o", output)
    first = output.read_bytes()
    run("classify", output, "-o", output)
    assert Path(name).read_bytes() == before
    assert inputs(output).texts == inputs(name).texts
    assert name.endswith(("xlsx", "gz")) or output.read_bytes() == first
    return output


def without_numbers(output, encoding="utf-8"):
    return re.sub(r"[01]\.\d+|(?<=;)[01],\d+", "P", output.read_bytes().decode(encoding))


@pytest.mark.parametrize("encoding", ["gbk", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("end", ["\r\n", "\n", "\r"])
def test_a_csv_keeps_all_but_gains_two_columns(encoding, end):
    rows = [
        ("三月份客户留言汇总表", ""),
        ("", ""),
        ("编号;内容;类别", ";textnb_label;textnb_probability"),
        (f'007;"win{end}""cash""";垃圾', ";垃圾;P"),
        ('"008"; lunch today ', ";;ham;P"),
        ("009;zzz;", ";;P"),
        ("011;;", ";;"),
        ("010;run this;", ';"\'=cmd|""a,b""<";P'),
    ]
    output = back("a.csv", end.join(old for old, _ in rows), encoding)
    assert without_numbers(output, encoding) == end.join(old + new for old, new in rows)
    assert corpus(output).pairs == corpus("a.csv").pairs


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("win cash\nlunch\n", ",@\nwin cash,垃圾,P\nlunch,ham,P\n"),
        ("a,win cash\na,lunch today\n", ",,@\na,win cash,垃圾,P\na,lunch today,ham,P\n"),
        (
            "a_!_win cash\na_!_lunch\n",
            "_!__!_textnb_label_!_textnb_probability\na_!_win cash_!_垃圾_!_P\na_!_lunch_!_ham_!_P\n",
        ),
        ("id,text\n1,win,\n2,lunch, ,\n", "id,text,@\n1,win,垃圾,P,\n2,lunch,ham,P, ,\n"),
        (
            "id,text,by\n1,win\nA note\n\n2,lunch,Li\n",
            "id,text,by,@\n1,win,,垃圾,P\nA note\n\n2,lunch,Li,ham,P\n",
        ),
        ('id,text\n1\t,\t"win, cash"\t\n', 'id,text,@\n1\t,\t"win, cash"\t,垃圾,P\n'),
        ("id,text\n1,win\nid,text\n2,lunch\n", "id,text,@\n1,win,垃圾,P\nid,text,@\n2,lunch,ham,P\n"),
        ("by,text\n1,a,win\n2,b,lunch\n", ",by,text,@\n1,a,win,垃圾,P\n2,b,lunch,ham,P\n"),
        ("textnb_label,text,by\n,win,Li\n", "textnb_label,text,by,textnb_probability\n垃圾,win,Li,P\n"),
    ],
)
def test_untidy_tables(before, after):
    assert without_numbers(back("a.csv", before)) == after.replace("@", ",".join(OURS))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("text\nlunch\nwin, cash\n", "a.csv:3: the row has 2 cells, but the table has 1 column"),
        ("text,by,to\nwin,a,b\nlunch,c,d,e\n", "a.csv:3: the row has 4 cells"),
        ('id,text\n1,"win\n2,lunch\n', "a.csv:2: a quote is opened and never closed"),
        ("id::text\n1::win\n2::lunch:\n", "a.csv:3: a cell ends in part of the separator"),
        ("A note\n" * 1001 + "id,text\n1,win\n", "a.csv:1002: the row has 2 cells"),
        (
            "內容\n明天下午開會，記得帶電腦\n".encode("big5") + b"\xa2\xcc\n",
            "a.csv:3: a character would get another code",
        ),
    ],
    ids=range(6),
)
def test_a_table_that_would_change_is_refused_on_opening(content, message):
    before = write(Path("a.csv"), content).read_bytes()
    encoding = "big5" if isinstance(content, bytes) else "utf-8"
    assert message in run("classify", "a.csv", "-o", "a.csv", "--encoding", encoding, code=1).stderr
    with pytest.raises(CorpusError, match=message):
        Labelling(LabelOptions("a.csv", "a.csv", ReadOptions(encoding=encoding), Settings()), Progress())
    assert Path("a.csv").read_bytes() == before


@pytest.mark.parametrize(
    ("separator", "cell", "written"),
    [
        (";", "12,50", "0,00001234"),
        (";", "-1.234,50 €", "0,00001234"),
        (";", "12", "0,00001234"),
        (";", "1.234", "0,00001234"),
        (";", "01.03.2025", "0,00001234"),
        (";", "1'234.50", "0.00001234"),
        ("\t", "0,125", "0,00001234"),
        ("\t", "12", "0.00001234"),
        (",", "12,50", '"0,00001234"'),
        (",", "1,234", "0.00001234"),
        (",", "1,234.50", "0.00001234"),
    ],
)
def test_a_number_has_all_its_digits_and_the_tables_decimal_mark(separator, cell, written):
    write(Path("a.csv"), as_csv([("text", "amount"), ("win", cell)], separator))
    for _ in range(2):
        EditableTable("a.csv", "a.csv", ReadOptions()).save({OURS[0]: {2: "a"}, OURS[1]: {2: 1.234e-05}})
        assert Path("a.csv").read_text("utf-8").endswith(f"{separator}a{separator}{written}\n")


def test_lines_with_commas_get_their_cells_after_tabs():
    output = Path("a.tsv")
    for table in write(Path("a.txt"), "win, cash\nlunch\nlunch today\n"), output:
        run("classify", table, "-o", output)
    rows = ["\t".join(["", *OURS]), "win, cash\t垃圾\tP", "lunch\tham\tP", "lunch today\tham\tP"]
    assert without_numbers(output).splitlines() == rows
    assert "a name that ends in .tsv" in run("classify", "a.txt", "-o", "a.csv", code=1).stderr


def test_a_stated_separator_stays_on_the_first_line():
    path = write(Path("a.csv"), "sep=;\nwin cash at once, and then more;5\nlunch today at noon, as ever;6\n")
    assert "2 rows" in run("classify", path, "-o", path).stdout
    assert path.read_text("utf-8").splitlines()[:2] == ["sep=;", ";".join(["", "", *OURS])]


def test_a_number_in_json_has_no_exponent():
    write(Path("a.jsonl"), '{"text": "win"}\n')
    EditableTable("a.jsonl", "a.jsonl", ReadOptions()).save({"p": {1: 1e-08}})
    assert Path("a.jsonl").read_text("utf-8") == '{"text": "win", "p": 0.00000001}\n'


def test_label_keeps_the_labels_that_only_late_json_lines_have():
    last = '{"text": "lunch", "label": "ham"}\n'
    write(Path("a.jsonl"), '{"text": "win"}\n' * 600 + last)
    column = LabelColumn("a.jsonl", "a.jsonl", ReadOptions(), Progress())
    column.save([replace(column.unlabelled[0], label="spam")])
    saved = Path("a.jsonl").read_text("utf-8")
    assert saved == '{"text": "win", "label": "spam"}\n' + '{"text": "win"}\n' * 599 + last


def test_the_cells_are_those_of_the_records():
    output = back("a.csv.gz", gzip.compress(b"text\nwin\nlunch today\n"))
    rows = [*csv.reader(gzip.decompress(output.read_bytes()).decode().splitlines())][1:]
    expected = [
        (r["label"], pytest.approx(r["probability"], abs=1e-4)) for r in records("classify", "a.csv.gz")
    ]
    assert [(label, float(probability)) for _, label, probability in rows] == expected


def test_several_labels_are_joined():
    assert result_cells(Tags(["a", "b"], {"a": 0.9, "b": 0.6, "c": 0.1}, 1)) == ("a, b", 0.6)


CELL = st.text('a中 ,;\t\n"').map(lambda text: f"x{text}x")


@settings(max_examples=40)
@given(st.lists(st.tuples(CELL, CELL, CELL), min_size=1, max_size=5), st.sampled_from(",;"))
def test_set_cells_are_read_back_and_no_other_changes(rows, separator):
    write(Path("a.csv"), as_csv([("text", "label"), *(row[:2] for row in rows)], separator))
    table = EditableTable("a.csv", "a.csv", ReadOptions())
    numbers = [row_number(item) for item in table.rows if hasattr(item, "id")]
    table.save({"label": {numbers[0]: "first answer"}})
    table.save(
        {"label": {numbers[-1]: "set"}, "new": {n: row[2] for n, row in zip(numbers, rows, strict=True)}}
    )
    expected = [("text", "label", "new"), *rows[:-1], (rows[-1][0], "set", rows[-1][2])]
    expected = [(text, label, escaped(new)) for text, label, new in expected]
    assert [
        *map(tuple, csv.reader(io.StringIO(Path("a.csv").read_text("utf-8")), delimiter=separator))
    ] == expected


def test_json_lines_keep_their_members_and_their_broken_lines():
    lines = ['{"n":1.10, "text":"win","o":{"textnb_label":1}}', "", '{"textnb_label" : [], "text": "lunch" }']
    output = back("a.jsonl", "\n".join(lines))
    assert without_numbers(output).split("\n") == [
        '{"n":P, "text":"win","o":{"textnb_label":1}, "textnb_label": "垃圾", "textnb_probability": P}',
        "",
        '{"textnb_label" : "ham", "text": "lunch", "textnb_probability": P }',
    ]
    assert '"n":1.10' in output.read_text("utf-8")
    run("classify", write(Path("b.jsonl"), f'{lines[0]}\n{{"text\n'), "-o", "b.jsonl", code=1)
    first, broken = Path("b.jsonl").read_text("utf-8").splitlines()
    assert (json.loads(first)["textnb_label"], broken) == ("垃圾", '{"text')


def values(sheet):
    return [["P" if isinstance(cell, float) else cell for cell in row] for row in sheet.values]


def test_a_workbook_keeps_its_sheets_types_formats_and_formulas():
    day = datetime.datetime(2025, 3, 1)
    rows = [[None, "March"], [None, "id", "text", "day", "size"], [None, "007", "win cash", day, "=LEN(C3)"]]
    book = workbook(Cover=[["=Data!B3"]], Data=[*rows, [None, 8, "run this", True, "=LEN(C4)"]])
    sheet = book["Data"]
    sheet["E2"].font, sheet["D3"].number_format = Font(bold=True), "d mmm"
    sheet.add_table(Table(displayName="Rows", ref="B2:E4"))
    chart = BarChart()
    chart.add_data(Reference(sheet, 5, 3, 5, 4))
    sheet.add_chart(chart)
    output = back("a.xlsx", as_bytes(book))
    after = openpyxl.load_workbook(output)["Data"]
    added = [[None, None], OURS, ["垃圾", "P"], [RISKY, "P"]]
    assert values(after) == [old + new for old, new in zip(values(sheet), added, strict=True)]
    assert (after["F4"].data_type, after["D3"].number_format, after["G2"].font.b) == ("s", "d mmm", True)
    table = after.tables["Rows"]
    assert (table.ref, table.autoFilter.ref, table.column_names[-2:]) == ("B2:G4", "B2:G4", OURS)
    old, new = zipfile.ZipFile("a.xlsx"), zipfile.ZipFile(output)
    changed = [name for name in old.namelist() if old.read(name) != new.read(name)]
    assert sorted(changed) == ["xl/tables/table1.xml", "xl/worksheets/sheet2.xml"]


def test_a_sheet_with_no_header_gets_one_unless_a_formula_would_break():
    output = back("a.xlsx", as_bytes(workbook(A=[["win cash"], ["lunch"]])))
    expected = [[None, *OURS], ["win cash", "垃圾", "P"], ["lunch", "ham", "P"]]
    assert values(openpyxl.load_workbook(output).active) == expected
    write(Path("b.xlsx"), as_bytes(workbook(A=[["win cash"], ["lunch"]], B=[["=A!A1"]])))
    assert "Insert a first row" in run("classify", "b.xlsx", "-o", "b.xlsx", code=1).stderr


@pytest.mark.parametrize(
    ("name", "content", "output", "message"),
    [
        ("a.json", '[{"text": "win"}]', "a.json", "this is JSON, which cannot be written back"),
        ("a.xls", "<table><tr><td>win", "a.xls", "a workbook in the .xls format, which cannot"),
        ("a.txt", "__label__a win", "a.txt", "fastText lines, which cannot"),
        ("a.html", "<p>win", "a.html", "a web page, which cannot"),
        ("a.csv", "text\nwin", "textnb.model", "a name that ends in .csv"),
        ("a.csv", "text\nwin", "a.xlsx", "a name that ends in .csv"),
        ("a.csv", "text\nwin", "no/a.csv", "no such folder"),
        (
            "a.csv",
            "text\nwin cash £5 at the café".encode("cp1252"),
            "a.csv",
            "'垃圾' cannot be written in cp1252",
        ),
    ],
)
def test_what_cannot_be_written_is_refused_and_nothing_changes(name, content, output, message):
    write(Path(name), content)
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert message in run("classify", name, "-o", output, "--threshold", "0", code=1).stderr
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_a_full_disk_or_another_programs_change_loses_nothing(monkeypatch):
    path = write(Path("a.csv"), "text\nwin\n")
    table = EditableTable("a.csv", "a.csv", ReadOptions())
    monkeypatch.setattr("os.fsync", Mock(side_effect=OSError(errno.ENOSPC, "No space left")))
    with pytest.raises(CorpusError, match="cannot be written: No space left"):
        table.save({"label": {2: "a"}})
    assert path.read_text() == "text\nwin\n"
    write(path, "text\nwin\nmore\n")
    with pytest.raises(CorpusError, match="another program changed it"):
        table.save({"label": {2: "a"}})
    assert sorted(map(str, Path().iterdir())) == ["a.csv", "textnb.model"]
