"""Writing labels into a workbook: all else stays, and a spreadsheet program shows what it should."""

import io
import re
import shutil
import subprocess
import zipfile
from pathlib import Path

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from openpyxl.comments import Comment
from openpyxl.formula.translate import Translator
from openpyxl.utils import get_column_letter
from openpyxl.workbook.defined_name import DefinedName
from openpyxl.worksheet.table import Table
from python_calamine import CalamineWorkbook
from sources.packing import zipped
from sources.reading import as_bytes, corpus, inputs, workbook, write
from support import run

from textnb import Classifier
from textnb.errors import CorpusError
from textnb.sources.options import ReadOptions
from textnb.sources.tabular.editing import EditableTable

OURS = ["textnb_label", "textnb_probability"]
ROWS = [["id", "text"], [1, "win cash"], [2, "lunch today"], [3, "win a prize"]]
SHEET, SUMMARY = "xl/worksheets/sheet1.xml", "xl/worksheets/sheet2.xml"
RULE = 'IF(ISNUMBER(SEARCH("win",{})),"spam","")'


@pytest.fixture(autouse=True)
def _model(here):
    Classifier().fit(["win cash", "lunch today"], ["spam", "ham"]).save("textnb.model")


def parts_of(data):
    archive = zipfile.ZipFile(io.BytesIO(data))
    return {name: archive.read(name).decode() for name in archive.namelist()}


def as_excel_saves(book, **cells):
    """With a result for each formula, a chain of them, and no request to recalculate. `cells` are XML."""
    parts = parts_of(as_bytes(book))
    for name, xml in parts.items():
        parts[name] = re.sub(r"</f><v ?(/>|></v>)", "</f><v>77</v>", xml).replace('fullCalcOnLoad="1"', "")
    for place, xml in cells.items():
        parts[SHEET] = re.sub(f'<c r="{place}".*?</c>', f'<c r="{place}" t="str">{xml}</c>', parts[SHEET])
    parts["docProps/app.xml"] = re.sub(
        "(?<=<Application>)[^<]*", "Microsoft Excel", parts["docProps/app.xml"]
    )
    parts["xl/calcChain.xml"] = '<calcChain><c r="B2" i="1"/></calcChain>'
    link = '<Relationship Id="c" Type="http://x/relationships/calcChain" Target="calcChain.xml"/>'
    kind = '<Override PartName="/xl/calcChain.xml" ContentType="application/xml"/>'
    for name, entry in ("xl/_rels/workbook.xml.rels", link), ("[Content_Types].xml", kind):
        parts[name] = re.sub(r"</\w+>$", rf"{entry}\g<0>", parts[name])
    return zipped(parts)


def saved(data, cells, name="a.xlsx"):
    EditableTable(str(write(Path(name), data)), name, ReadOptions()).save(cells)
    return Path(name)


def classified(data, name="a.xlsx"):
    run("classify", write(Path(name), data), "-o", name)
    return Path(name)


def filled_down(kind):
    """Labels from a rule, and a summary of them."""
    texts = ["lunch", "win cash", "see you", "win more"]
    summary = ['=COUNTIF(Data!B:B,"ham")', "=A1*10", '=COUNTIF(labels,"ham")', "=LEN(Data!A2)"]
    book = workbook(Data=[["text", "label"], *([text, "?"] for text in texts)], Sum=[[f] for f in summary])
    book["Sum"]["A5"] = '=COUNTIF(INDIRECT("Data!B2:B5"),"ham")'
    book["Sum"]["A6"] = "=A5*10"
    book.defined_names["labels"] = DefinedName("labels", attr_text="Data!$B$2:$B$5")
    if kind == "shared":
        first, other = f'<f t="shared" ref="B2:B5" si="0">{RULE.format("A2")}</f>', '<f t="shared" si="0"/>'
    else:
        first, other = f'<f t="array" ref="B2:B5">{RULE.format("A2:A5")}</f>', ""
    spam = f"{other}<v>spam</v>"
    return as_excel_saves(book, B2=f"{first}<v></v>", B3=spam, B4=f"{other}<v></v>", B5=spam)


def with_range(book, kind, reference):
    if kind == "table":
        book.active.add_table(Table(displayName="Rows", ref=reference))
    elif kind == "filter":
        book.active.auto_filter.ref = reference
    return book


def range_of(sheet):
    return sheet.auto_filter.ref or sheet.tables["Rows"].ref


def hidden_columns(sheet):
    spans = [d for d in sheet.column_dimensions.values() if d.hidden or d.outlineLevel]
    return {n for span in spans for n in range(span.min, span.max + 1)}


def crowded(kind):
    """A block of figures right beside the table, and formulas that read it."""
    book = with_range(workbook(Data=ROWS, Sum=[["=Data!D3+Data!A4"], ["=rate"]]), kind, "A1:B4")
    sheet = book["Data"]
    sheet["D2"], sheet["D3"] = 5, "=D2*A3"
    sheet["D2"].comment = Comment("checked", "Ann")
    sheet.merge_cells("D4:E4")
    sheet.column_dimensions.group("F", "G", hidden=True)
    book.defined_names["rate"] = DefinedName("rate", attr_text="Data!$D$2")
    return book


@pytest.mark.parametrize("kind", ["shared", "array"])
def test_answering_one_cell_of_a_filled_formula_keeps_the_others(kind):
    output = saved(filled_down(kind), {"label": {2: "ham"}})
    assert corpus(output).pairs == [("ham", "lunch"), ("spam", "win cash"), ("spam", "win more")]
    parts = parts_of(output.read_bytes())
    assert parts[SHEET].count("SEARCH") == 3
    assert not any("calcChain" in name + xml for name, xml in parts.items())
    assert 'fullCalcOnLoad="1"' in parts["xl/workbook.xml"]
    # Only the formulas that read our cell lose their stored results.
    results = [cell for (cell,) in openpyxl.load_workbook(output, data_only=True)["Sum"].values]
    assert results[:4] == [None, None, None, 77]


@pytest.mark.parametrize(
    "formula", ["A3&$A3&A$3&$A$3", 'SUM(A:A,3:4)&"A3"&LOG10(A3)', "'A3 ''x'!C3&Sum!A3:C4", "Rows[A3]&A3"]
)
def test_a_shared_formula_is_spelled_out_as_openpyxl_fills_it(formula):
    book = workbook(Data=[["text", "label"], ["one", "?"], ["two", "?"], ["three", "?"]])
    first = f'<f t="shared" ref="B3:B4" si="0">{formula.replace("&", "&amp;")}</f><v></v>'
    output = saved(as_excel_saves(book, B3=first, B4='<f t="shared" si="0"/><v></v>'), {"label": {3: "a"}})
    expected = Translator(f"={formula}", "B3").translate_formula("B4")
    assert openpyxl.load_workbook(output).active["B4"].value == expected


def test_only_the_formulas_that_name_our_column_of_a_table_lose_their_results():
    rows = [["text", "label", "size"], ["one", None, "=LEN(Rows[[#This Row],[text]])"]]
    book = with_range(workbook(Data=rows, Sum=[['=COUNTIF(Rows[label],"a")']]), "table", "A1:C2")
    after = openpyxl.load_workbook(saved(as_excel_saves(book), {"label": {2: "a"}}), data_only=True)
    assert (after["Data"]["C2"].value, after["Sum"]["A1"].value) == (77, None)


@pytest.mark.parametrize("kind", ["filter", "table"])
def test_what_is_in_the_way_moves_aside_with_all_that_refers_to_it(kind):
    book = openpyxl.load_workbook(classified(as_bytes(crowded(kind))))
    sheet = book["Data"]
    assert (range_of(sheet), [cell.value for cell in sheet[1]][2:4]) == ("A1:D4", OURS)
    assert (sheet["F2"].value, sheet["F2"].comment.text, sheet["F3"].value) == (5, "checked", "=F2*A3")
    assert (str(sheet.merged_cells), hidden_columns(sheet)) == ("F4:G4", {8, 9})
    assert (book["Sum"]["A1"].value, book.defined_names["rate"].value) == ("=Data!F3+Data!A4", "Data!$F$2")


@pytest.mark.parametrize("formula", ["=VLOOKUP(1,Data!A:D,4)", '=INDIRECT("Data!D2")'])
def test_a_move_that_would_break_a_formula_is_refused(formula):
    book = crowded("filter")
    book["Sum"]["A3"] = formula
    before = write(Path("a.xlsx"), as_bytes(book)).read_bytes()
    assert "Insert 2 empty columns after column B" in run("classify", "a.xlsx", "-o", "a.xlsx", code=1).stderr
    assert Path("a.xlsx").read_bytes() == before


def test_an_answer_is_not_hidden_in_a_merged_cell():
    book = workbook(Data=[["text", "label"], ["one"], ["two"]])
    book.active.merge_cells("B2:B3")
    with pytest.raises(CorpusError, match="B3 is merged with B2"):
        saved(as_bytes(book), {"label": {3: "a"}})


@pytest.mark.parametrize(
    "respell",
    [
        lambda xml: re.sub(r' r="\w+"', "", xml),
        lambda xml: re.sub(r'(<c|<row) r="(\w+)"([^>]*)>', r"\1\3 r='\2'>", xml),
        lambda xml: re.sub(r"<(/?)(?=\w)", r"<\1x:", xml).replace("xmlns=", "xmlns:x="),
        lambda xml: re.sub(r"(</?row|<c |</sheetData)", r"\n  \1", xml),
        lambda xml: re.sub(r'<row r="\d+"', r'\g<0> spans="1:2"', xml).replace(
            "</sheetD", '<row r="9"/></sheetD'
        ),
    ],
    ids=["no places", "places last", "prefixes", "indented", "spans and an empty row"],
)
def test_a_sheet_is_edited_however_its_xml_is_spelled(respell):
    parts = parts_of(as_bytes(workbook(Data=ROWS)))
    parts[SHEET] = respell(parts[SHEET])
    first = saved(zipped(parts), {"label": {2: "a", 4: "b"}, "more": {3: 7}}).read_bytes()
    output = saved(first, {"label": {3: "c", 4: None}})
    added = [["label", "more"], ["a", None], ["c", 7], [None, None]]
    rows = [*map(list, openpyxl.load_workbook(output).active.values)]
    assert rows[:4] == [old + new for old, new in zip(ROWS, added, strict=True)]


def test_each_save_of_a_long_sheet_starts_from_the_table_as_it_was_opened():
    write(Path("a.xlsx"), as_bytes(workbook(Data=[["text"], *([f"row {n}"] for n in range(2, 1200))])))
    table = EditableTable("a.xlsx", "b.xlsx", ReadOptions())
    for answers in {3: "a"}, {3: "a", 1100: "b"}, {3: "c"}:
        table.save({"label": answers})
        assert corpus("b.xlsx").pairs == [(label, f"row {n}") for n, label in answers.items()]
        assert zipfile.ZipFile("b.xlsx").testzip() is None


@pytest.mark.parametrize("place", ["XFD9000", "B1048576", "b1048576"])
def test_a_sheet_is_measured_whatever_size_it_states(place):
    parts = parts_of(as_bytes(workbook(Data=[*ROWS, [*range(12)]])))
    parts[SHEET] = parts[SHEET].replace('r="A5"', f'r="{place}"')
    with pytest.raises(CorpusError, match="over the limit"):
        corpus(write(Path("a.xlsx"), zipped(parts)))


def test_a_sheet_with_content_that_would_be_lost_is_refused():
    parts = parts_of(as_bytes(workbook(Data=ROWS)))
    parts[SHEET] = parts[SHEET].replace("</row>", "<extLst/></row>", 1)
    with pytest.raises(CorpusError, match="cannot be edited"):
        saved(zipped(parts), {"label": {2: "a"}})


@pytest.mark.parametrize(
    ("last", "declared", "is_total"),
    [
        (["All of it", 1], True, True),
        (["All of it", "=SUM(B2:B4)"], False, True),
        (["合计：", 6.5], False, True),
        (["Total", 45.2], False, False),
        (["lunch again", 6.5], False, False),
    ],
)
def test_a_totals_row_is_no_document(last, declared, is_total):
    book = workbook(Data=[["text", "amount"], ["win cash", 1], ["lunch", 2], ["win more", 3.5], last])
    if declared:
        with_range(book, "table", "A1:B5").active.tables["Rows"].totalsRowCount = 1
    output = classified(as_bytes(book))
    assert len(inputs(output).texts) == 4 - is_total
    assert (openpyxl.load_workbook(output).active["D5"].value is None) == is_total


def test_the_rows_that_the_subtotal_command_inserts_are_no_documents():
    rows = [["text", "amount"]]
    for shop in "bakery", "tram", "Total Fitness":
        first = len(rows) + 1
        rows += [[shop, 1], [shop, 2], [f"{shop} Total", f"=SUBTOTAL(9,B{first}:B{first + 1})"]]
    output = classified(as_bytes(workbook(Data=rows)))
    assert inputs(output).texts == [text for text, amount in rows if amount in (1, 2)]


def test_summing_formulas_are_no_documents_above_a_note_but_serial_numbers_are():
    texts = ["win cash", "lunch", "win more", "lunch again"]
    sums = [["Spent in May", "=SUM(B2:B5)"], ["Mean", "=AVERAGE(B2:B5)"], ["Checked", "by Ann"]]
    book = workbook(Data=[["text", "amount"], *([text, 1] for text in texts), *sums])
    assert inputs(write(Path("a.xlsx"), as_bytes(book))).texts == [*texts, "Checked"]
    book = workbook(Data=[["text", "no"], *([text, f"=COUNTA(B$1:B{n})"] for n, text in enumerate(texts, 1))])
    assert inputs(write(Path("a.xlsx"), as_bytes(book))).texts == texts


@given(
    margin=st.integers(0, 2),
    top=st.integers(0, 2),
    kind=st.sampled_from(["filter", "table", None]),
    notes=st.dictionaries(
        st.tuples(st.integers(2, 4), st.integers(3, 7)),
        st.sampled_from(["a <note>", 2.5, True, "=1+1"]),
        max_size=2,
    ),
    hidden=st.none() | st.tuples(st.integers(3, 6), st.sampled_from([6, 9, 16_000])),
    label=st.text("a垃<&\"'= ", min_size=1, max_size=4),
)
def test_without_our_columns_the_output_is_the_input(margin, top, kind, notes, hidden, label):
    book = workbook(Data=[*[[]] * top, *([None] * margin + row for row in ROWS)])
    sheet = with_range(book, kind, f"{'ABC'[margin]}{top + 1}:{'BCD'[margin]}{top + 4}").active
    for (row, column), note in notes.items():
        sheet.cell(top + row, margin + column, note).number_format = "0.000"
    if hidden:
        sheet.column_dimensions.group(*(get_column_letter(margin + n) for n in hidden), hidden=True)
    cells = {name: dict.fromkeys(range(top + 2, top + 5), label) for name in OURS}
    data = as_bytes(book)
    before = openpyxl.load_workbook(io.BytesIO(data)).active
    after = openpyxl.load_workbook(saved(data, cells)).active

    first = [cell.value for cell in after[top + 1]].index(OURS[0]) + 1
    assert [after.cell(top + 4, first + n).value for n in (0, 1)] == [label, label]
    assert not hidden_columns(after) & {first, first + 1}
    if kind:
        assert [cell.value for cell in after[range_of(after)][0]] == [*ROWS[0], *OURS]
    # Our columns were empty ones, or else they are new and have pushed the others aside.
    pushed = 2 * any(margin + column in (first, first + 1) for _, column in notes)

    def contents(sheet, ours=(), pushed=0):
        filled = (cell for row in sheet for cell in row if cell.value is not None and cell.column not in ours)
        return {(c.row, c.column - pushed * (c.column > first)): (c.value, c.number_format) for c in filled}

    assert contents(after, (first, first + 1), pushed) == contents(before)
    moved = {n + pushed * (n >= first) for n in hidden_columns(before)}
    assert hidden_columns(after) == moved - {first, first + 1}


@pytest.mark.skipif(not shutil.which("soffice"), reason="LibreOffice is not installed")
@pytest.mark.slow
def test_libreoffice_shows_new_results_and_a_filter_over_our_columns(tmp_path):
    files = [saved(filled_down(kind), {"label": {2: "ham"}}, f"{kind}.xlsx") for kind in ("shared", "array")]
    files += [classified(as_bytes(crowded(kind)), f"{kind}.xlsx") for kind in ("filter", "table")]
    unchanged = write(Path("unchanged.xlsx"), filled_down("shared"))
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    command = ["soffice", profile, "--headless", "--convert-to", "ods", *files, unchanged]
    subprocess.run(command, check=True, capture_output=True)

    def column(name, sheet, index):
        return [
            row[index]
            for row in CalamineWorkbook.from_path(f"{name}.ods")
            .get_sheet_by_name(sheet, load_merged_cells=False)
            .to_python()
        ]

    # Left to itself, LibreOffice shows the stored results.
    assert column("unchanged", "Sum", 0)[:4] == [77] * 4
    for name in "shared", "array":
        assert column(name, "Data", 1) == ["label", "ham", "spam", "", "spam"]
        assert column(name, "Sum", 0) == [1, 10, 1, 77, 1, 10]
    for name in "filter", "table":
        assert column(name, "Data", 2) == [OURS[0], "spam", "ham", "spam"]
        assert column(name, "Sum", 0) == [13, 5]
        content = zipfile.ZipFile(f"{name}.ods").read("content.xml").decode()
        assert re.findall(r'target-range-address="(.*?)"', content) == ["Data.A1:Data.D4"]
        assert inputs(f"{name}.ods").texts == [text for _, text in ROWS[1:]]
