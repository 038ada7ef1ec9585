"""Exports in the manner of banks: the header is found, and writing back only adds. All data is made up."""

import csv
import io
import json
import re
from pathlib import Path
from typing import NamedTuple

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sources.reading import ROWS, as_bytes, as_csv, corpus, inputs, table_at, workbook, write
from support import run

from textnb import Classifier
from textnb.core.progress import Progress
from textnb.labelling.sitting import Labelling, LabelOptions
from textnb.model.settings import Settings
from textnb.sources.options import ReadOptions

OURS = ["textnb_label", "textnb_probability"]
TEXTS = ["corner bakery", "city tram ticket", "book shop"]


class Export(NamedTuple):
    above: str
    header: str
    row: str
    below: str
    text_column: str
    separator: str = ","
    encoding: str = "utf-8"

    def texts(self, count):
        return [TEXTS[n % 3] for n in range(count)]

    def content(self, count):
        rows = [self.row.format(d=f"{n % 28 + 1:02}", n=n + 3, t=t) for n, t in enumerate(self.texts(count))]
        return self.above + "".join(f"{row}\n" for row in [self.header, *rows]) + self.below


EXPORTS = {
    "alipay": Export(
        "-" * 60
        + "\n导出信息：\n姓名：某某\n起始时间：[2025-03-01]    终止时间：[2025-03-31]\n共8笔记录\n\n"
        + "".join(f"{n}.本明细仅供个人对账使用,不作为收付款凭证,请妥善保管；\n" for n in range(30))
        + "\n----------电子客户回单----------\n",
        "交易时间,交易分类,交易对方,对方账号,商品说明,收/支,金额,收/付款方式,交易状态,交易订单号,商家订单号,备注,",
        "2025-03-{d} 12:00:00,餐饮美食,小店,/,{t},支出,{n}.00,余额宝,交易成功,20250301{n}\t,T{n}\t,,",
        "",
        "商品说明",
        encoding="gbk",
    ),
    "alipay-old": Export(
        "交易记录明细查询\n账号:[someone@example.com]\n----------交易记录明细列表----------\n",
        "交易号          ,交易创建时间      ,类型      ,交易对方    ,商品名称      ,金额（元）  ,收/支   ,",
        "20250301000{n}\t,2025-03-{d} 12:00:00 ,即时到账交易  ,小店    ,{t}    ,{n}.00  ,支出   ,",
        "-" * 60 + "\n共8笔记录\n已支出:8笔,68.00元\n导出时间:[2025-04-01 10:00:00]    用户:某某\n",
        "商品名称",
        encoding="gbk",
    ),
    "wechat": Export(
        "微信支付账单明细,,,,,,,\n微信昵称：[某某],,,,,,,\n,,,,,,,\n共8笔记录,,,,,,,\n"
        + "".join(f"{n}. 本明细仅供个人对账使用,,,,,,,\n" for n in range(22))
        + ",,,,,,,\n-----微信支付账单明细列表-----,,,,,,,\n",
        "交易时间,交易类型,交易对方,商品,收/支,金额(元),交易单号,备注",
        '2025-03-{d} 12:00:00,商户消费,小店,"{t}",支出,¥{n}.00,42000{n}\t,"/"',
        "",
        "商品",
        encoding="utf-8-sig",
    ),
    "icbc": Export(
        '明细查询文件下载\n\n卡号: 0000,"卡别名: "\n\n序号: 0,类别: 活期,"子账户别名: "\n\n',
        "交易日期,摘要,交易场所,记账金额(收入),记账金额(支出),记账币种,余额",
        '2025-03-{d}\t,"消费  \t","{t}  \t","  \t","{n}.00\t",人民币\t,"1,0{n}.00\t",',
        '\n人民币合计,,,"0.00\t","68.00\t",\n',
        "交易场所",
    ),
    "tabs-in-the-header-too": Export(
        "# 交易记录\n# 账号: [0000]\n\n",
        "\t交易日期,\t交易时间,\t支出,\t交易类型,\t交易备注",
        '\t202503{d},\t12:00:00,\t{n}.00,\t消费,\t"{t}"',
        "\n# 支出合计: 8 笔，共 68.00 元\n",
        "交易备注",
    ),
    "sparkasse": Export(
        "",
        '"Auftragskonto";"Buchungstag";"Buchungstext";"Verwendungszweck";"Betrag";"Waehrung";"Info"',
        '"DE00123";"{d}.03.25";"KARTENZAHLUNG";"{t}";"-{n},50";"EUR";"Umsatz gebucht"',
        "",
        "Verwendungszweck",
        ";",
    ),
    "dkb": Export(
        '"Kontonummer:";"DE00123 / Girokonto";\n\n"Von:";"01.03.2025";\n"Bis:";"31.03.2025";\n'
        '"Kontostand vom 31.03.2025:";"1.234,56 EUR";\n\n',
        '"Buchungstag";"Wertstellung";"Verwendungszweck";"Betrag (EUR)";',
        '"{d}.03.2025";"{d}.03.2025";"{t}";"-{n},50";',
        "",
        "Verwendungszweck",
        ";",
    ),
    "ing": Export(
        "Umsatzanzeige;erstellt am: 01.04.2025\n\nIBAN;DE00 1234\nKontoname;Girokonto\nBank;ING\n"
        "Kunde;Erika Muster\nZeitraum;März\nSaldo;1.234,56;EUR\n\nSortierung;Datum absteigend\n\n"
        "Diese Datei zeigt gebuchte Umsätze, aber keine, die nur vorgemerkt sind.\n\n",
        "Buchung;Valuta;Verwendungszweck;Saldo;Währung;Betrag;Währung",
        "{d}.03.2025;{d}.03.2025;{t};1.2{n},00;EUR;-{n},50;EUR",
        "",
        "Verwendungszweck",
        ";",
    ),
    "bank-of-america": Export(
        'Description,,Summary Amt.\nBeginning balance as of 03/01/2025,,"1,000.00"\nTotal credits,,"0.00"\n'
        'Total debits,,"-68.00"\nEnding balance as of 03/31/2025,,"932.00"\n\n',
        "Date,Description,Amount,Running Bal.",
        '03/{d}/2025,"{t}","-{n}.00","9{n}.00"',
        "",
        "Description",
    ),
    "summary-as-wide-as-the-table": Export(
        "Account,Description,Balance\nCurrent,Everyday account,1000.00\n",
        "Date,Description,Amount",
        "{d} Mar 2025,{t},-£{n}.00",
        "",
        "Description",
    ),
    "summary-below": Export(
        "",
        "Date,Description,Amount",
        "2025-03-{d},{t},{n}.00",
        "\nDescription,Amount\nFood,20.00\nTravel,48.00\n\nCheck it, and tell us, in writing, soon.\n",
        "Description",
    ),
    "longest-notes": Export(
        "".join(f"Clause {n}: fees, rates, limits, and terms; all may change.\n" for n in range(1000)),
        "Datum;Empfänger;Betrag",
        "{d}.03.2025;{t};{n},50",
        "",
        "Empfänger",
        ";",
    ),
}


@pytest.fixture(autouse=True)
def _model(here):
    Classifier().fit(["corner bakery shop", "city tram"], ["food", "travel"]).save("textnb.model")


def parsed(text, separator):
    return [*csv.reader(io.StringIO(text, newline=""), delimiter=separator)]


@pytest.mark.parametrize("count", [1, 3, 40])
@pytest.mark.parametrize("name", EXPORTS)
def test_the_header_is_found_with_or_without_a_name_to_look_for(name, count):
    export = EXPORTS[name]
    path = write(Path("a.csv"), export.content(count), export.encoding)
    rows = parsed(export.content(count).replace("\t", ""), export.separator)
    sheet = write(Path("a.xlsx"), as_bytes(workbook(A=rows)))
    for table in path, sheet:
        assert table_at(table).header[0] == export.above.count("\n") + 1
        texts = inputs(table, text_columns=(export.text_column,)).texts
        assert [*filter(None, texts)] == export.texts(count)


@pytest.mark.parametrize("name", EXPORTS)
def test_only_the_header_and_the_rows_gain_cells(name):
    export = EXPORTS[name]
    path = write(Path("a.csv"), export.content(4), export.encoding)
    ours = re.compile(r"[,;](textnb_label[,;]textnb_probability|(food|travel)[,;][01][.,]\d+)")
    for _ in range(2):
        run("classify", path, "-o", path, "--text-column", export.text_column, "--threshold", "0")
        assert ours.subn("", path.read_text(export.encoding)) == (export.content(4), 5)


def test_a_sheet_keeps_its_summaries():
    export = EXPORTS["bank-of-america"]._replace(below=EXPORTS["summary-below"].below)
    rows = parsed(export.content(3), ",")
    path = write(Path("a.xlsx"), as_bytes(workbook(A=rows)))
    run("classify", path, "-o", path, "--threshold", "0")
    after = [[cell or "" for cell in row] for row in openpyxl.load_workbook(path).active.values]
    assert [row[:4] for row in after] == [[*row, "", "", "", ""][:4] for row in rows]
    assert [row[4] for row in after if row[4]] == ["textnb_label", "food", "travel", "food"]


def test_a_footer_gives_no_labels_but_a_last_row_with_no_date_does():
    table = "Date,Description,Category\n2025-03-01,bakery,food\n2025-03-02,tram,travel\n"
    pairs = [("food", "bakery"), ("travel", "tram")]
    result = corpus(write(Path("a.csv"), f"{table}\nCategory,Count,Sum\nfood,1,5.00\n"))
    assert result.pairs == pairs
    assert "a.csv:5: the rows from here on have no date" in result.said("note")
    for last in "\n,bus,travel\n", "Pending,bus,travel\n", "\nApril\n2025-04-01,bus,travel\n":
        assert corpus(write(Path("a.csv"), table + last)).pairs == [*pairs, ("travel", "bus")]


@pytest.mark.parametrize(("column", "named"), [("Category", None), ("Topf", "Topf"), ("Topf", "3")])
@pytest.mark.parametrize(("gap", "label"), [("", "travel"), ("", "fares"), ("\n", "travel")])
def test_a_labelled_last_row_with_a_word_for_its_date_is_no_footer(column, named, gap, label):
    table = (
        f"Date,Description,{column},Amount,Balance,Ref\n2025-03-01,bakery,food,1.00,9.00,1\n"
        f"2025-03-02,tram,travel,2.00,7.00,2\n{gap}Pending,bus,{label},,,\n\nPrinted by the bank\n"
    )
    result = corpus(write(Path("a.csv"), table), label_column=named)
    assert result.pairs == [("food", "bakery"), ("travel", "tram"), (label, "bus")]
    assert "footer" in result.said("note")


@pytest.mark.parametrize("header", [("label", "text"), ("Kategorie", "Nachricht")])
def test_a_corpus_of_words_alone_below_long_notes(header):
    notes = "".join(f"Note {n} is about this file, and about its use.\n" for n in range(600))
    assert corpus(write(Path("a.csv"), f"{notes}\n{as_csv([header, *ROWS])}")).pairs == ROWS


def test_a_header_far_down_among_the_rows_loses_none_of_them():
    rows = [*ROWS, ("rare", "once"), *ROWS * 10]
    result = corpus(write(Path("a.csv"), as_csv([*rows, (), ("label", "text"), *ROWS])))
    assert result.pairs == rows + ROWS


WORDS = st.lists(st.sampled_from([*TEXTS, "中", ",", ";", '"', "\n", "\t", " ", "12,50"]), max_size=3).map(
    "".join
)
NOTES = st.lists(
    st.sampled_from(["", "Statement", "Fees, rates; terms.", "Description;,Sum", "Total;,12"]), max_size=30
)


@st.composite
def untidy_tables(draw):
    """The separator, the text, and whether each row has its cells under their headings."""
    separator, end = draw(st.sampled_from(",;\t")), draw(st.sampled_from(["\n", "\r\n"]))
    quoting = draw(st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]))
    pad = draw(st.sampled_from(["", " ", "\t"]))
    rows = [["Date", "Description", "Amount", "Memo"]]
    for text, memo, length in draw(
        st.lists(st.tuples(WORDS, WORDS, st.integers(3, 6)), min_size=1, max_size=6)
    ):
        rows.append([f"2025-03-01{pad}", f"shop {text}{pad}", "5", memo, "", ""][:length])
    tidy = draw(st.integers(0, 4)) < 4
    if not tidy:
        rows.append(["2025-03-02", "one", "two", "5", "memo"])
    above, below = ("".join(line.replace(";,", separator) + end for line in draw(NOTES)) for _ in range(2))
    text = above + end + as_csv(rows, separator, quoting=quoting, lineterminator=end) + end + below
    return separator, text.removesuffix(end * draw(st.booleans())), tidy


@settings(max_examples=80)
@given(untidy_tables(), st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]))
def test_without_our_columns_the_output_is_the_input(table, encoding):
    separator, text, tidy = table
    before = write(Path("a.csv"), text, encoding).read_bytes()
    run("classify", "a.csv", "-o", "a.csv", "--threshold", "0", code=0 if tidy else 1)
    if not tidy:
        assert Path("a.csv").read_bytes() == before
        return
    output = Path("a.csv").read_bytes().decode(encoding)
    # As bytes. A short row is padded, so that our cells stand under their headings.
    ours = f'{separator}(textnb_label.textnb_probability|(food|travel){separator}"?[01][.,][0-9]+"?)'
    short = rf'({separator}"?5"?){separator}?(?=\r?$)'
    left, expected = (
        re.sub(short, r"\1", one, flags=re.MULTILINE) for one in (re.sub(ours, "", output), text)
    )
    assert left == expected
    # And as the csv module reads them.
    for old, new in zip(parsed(text, separator), parsed(output, separator), strict=True):
        if old and old[0].startswith(("Date", "2025")):
            assert new[:4] + new[6:] == old + [""] * (4 - len(old))
            assert new[4:6] == OURS or (
                new[4] in ("food", "travel") and 0.5 <= float(new[5].replace(",", ".")) <= 1
            )
        else:
            assert new == old


MEMBERS = st.dictionaries(
    st.sampled_from(["n", "名", "}"]), st.none() | st.floats(0, 1) | WORDS | st.lists(WORDS)
)


@given(
    st.lists(st.tuples(MEMBERS, WORDS), min_size=1, max_size=4),
    st.booleans(),
    st.sampled_from([(",", ":"), (" , ", " : ")]),
)
def test_without_our_members_json_lines_are_the_input(rows, ascii_only, separators):
    objects = [{**members, "text": f"shop {text}"} for members, text in rows]
    text = "\r\n".join(json.dumps(one, ensure_ascii=ascii_only, separators=separators) for one in objects)
    run("classify", write(Path("a.jsonl"), text), "-o", "a.jsonl", "--threshold", "0")
    output = Path("a.jsonl").read_bytes().decode()
    assert re.subn(r', "textnb_label": "\w+", "textnb_probability": [\d.]+', "", output) == (text, len(rows))
    assert [[*json.loads(line)] for line in output.split("\r\n")] == [[*one, *OURS] for one in objects]


@pytest.mark.parametrize("name", ["icbc", "dkb", "bank-of-america", "summary-below"])
def test_label_adds_only_its_column(name):
    export = EXPORTS[name]
    path = write(Path("a.csv"), export.content(4), export.encoding)
    reading = ReadOptions(text_columns=(export.text_column,))
    for label in ("first", "second"):
        Labelling(LabelOptions("a.csv", "a.csv", reading, Settings()), Progress()).answer(label)
    before, after = (parsed(text, export.separator) for text in (export.content(4), path.read_text("utf-8")))
    header = export.above.count("\n")
    column = after[header].index("label")
    added = [row.pop(column) for row in after[header : header + 5]]
    assert (sorted(added), after) == (["", "", "first", "label", "second"], before)


@pytest.mark.parametrize("name", ["text", "Nachricht", "0"])
def test_one_column_as_pandas_saves_it_has_a_header(name):
    path = write(Path("a.csv"), as_csv([("", name), *((n, text) for n, (_, text) in enumerate(ROWS))]))
    assert inputs(path).texts == [text for _, text in ROWS]
    run("classify", path, "--corpus", write(Path("b.csv"), as_csv(ROWS)), "-o", path)
    assert path.read_text("utf-8").startswith(f",{name},textnb_label")


@pytest.mark.parametrize("times", [1, 1000])
@pytest.mark.parametrize(
    ("rows", "last", "is_total"),
    [
        ("2025-03-01,bakery,3.50\n2025-03-02,tram,2\n", ",Total,{:.2f}", True),
        ("2025-03-01,bakery,$3.50\n2025-03-02,tram,$2.00\n", 'Total:,,"${:,.2f}"\n\n', True),
        ('1.3.2025,bakery,"-3,5 €"\n2.3.2025,tram,"-2,00 €"\n', ",本月合计,-{}", True),
        ("2025-03-01,bakery,3.50\n2025-03-02,tram,2\n", ",Total,45.20", False),
        ("2025-03-01,bakery,3.50\n2025-03-02,tram,2\n", "2025-03-03,Total,{:.2f}", False),
        ("2025-03-01,bakery,3.50\n2025-03-02,tram,2\n", ",Total Fitness,{:.2f}", False),
    ],
)
def test_a_totals_row_right_under_the_rows_is_no_document(rows, last, is_total, times):
    last = last.format(5.5 * times)
    path = write(Path("a.csv"), f"Date,Description,Amount\n{rows * times}{last}")
    assert len(inputs(path).texts) == 2 * times + (not is_total)
    run("classify", path, "--corpus", write(Path("b.csv"), as_csv(ROWS)), "-o", path)
    assert path.read_text("utf-8").endswith(last) == is_total


def test_rows_of_another_table_above_the_header_are_not_left_out_in_silence():
    posted = "Posted\nDate,Description,Amount,Balance\n" + "2025-03-01,bakery,3.50,9\n" * 3
    pending = "Pending\nDate,Description,Amount\n" + "2025-03-02,tram,2.00\n" * 2
    result = inputs(write(Path("a.csv"), f"{pending}\n{posted}"))
    assert result.texts == ["bakery"] * 3
    assert "a.csv:8: the table starts here, and 2 dated rows above it" in result.said("warning")
    summary = "From,To,Balance\n2025-03-01,2025-03-31,9\n"
    assert not inputs(write(Path("a.csv"), f"{summary}\n{posted}")).said("warning")


def test_subtotals_among_the_rows_are_no_documents():
    rows = "bakery,3.50\ntram,2\nSubtotal,5.50\nTotal,45.20\nlunch,8\n小计,53.20\nGrand total,58.70\n"
    assert inputs(write(Path("a.csv"), f"text,amount\n{rows}")).texts == ["bakery", "tram", "Total", "lunch"]


def test_a_first_subtotal_of_one_row_does_not_hide_the_later_ones():
    rows = "rent,500\nSubtotal,500\nlunch,3\ntram,2\nSubtotal,5\nTotal,505\n"
    assert inputs(write(Path("a.csv"), f"text,amount\n{rows}")).texts == ["rent", "lunch", "tram"]
