"""Each format is read, or named, whatever its file is called."""

import bz2
import gzip
import importlib
import io
import lzma
import sys
from contextlib import suppress
from email.message import EmailMessage

import docx
import pptx
import pytest
from docx.opc.constants import RELATIONSHIP_TYPE
from docx.opc.packuri import PackURI
from docx.opc.part import Part
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from sources.packing import compound_file, outlook, tarred, zipped
from sources.reading import (
    FILES,
    MAIL,
    ROWS,
    as_bytes,
    as_csv,
    corpus,
    corpus_parts,
    inputs,
    pdf,
    pipe_in,
    workbook,
    write,
)

from textnb.content.files import Source
from textnb.errors import CorpusError, TextnbError
from textnb.sources.preview import preview

zstd = importlib.import_module("compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd")


def letter(*chunks):
    document = docx.Document()
    document.add_paragraph("Dear customer")
    document.sections[0].header.add_paragraph("Example Bank")
    document.sections[0].footer.add_paragraph("第一页")
    for name, content in chunks:
        chunk = Part(PackURI(f"/word/{name}"), "application/octet-stream", content, document.part.package)
        document.part.relate_to(chunk, RELATIONSHIP_TYPE.A_F_CHUNK)
    return as_bytes(document)


def slides():
    deck = pptx.Presentation()
    for title in "second", "第一":
        slide = deck.slides.add_slide(deck.slide_layouts[5])
        slide.shapes.title.text = title
    slide.shapes.add_table(1, 1, 0, 0, 99, 99).table.cell(0, 0).text = "in a table"
    slide.notes_slide.notes_text_frame.text = "say this"
    order = deck.slides._sldIdLst
    order.append(order[0])
    return as_bytes(deck)


def open_document(body, styles=""):
    def root(inner):
        return f'<o:document xmlns:o="office" xmlns:t="text">{inner}</o:document>'

    return zipped(
        {
            "mimetype": "application/vnd.oasis.opendocument.text",
            "content.xml": root(f"<o:body><o:text>{body}</o:text></o:body>"),
            "styles.xml": root(f"<o:master-styles>{styles}</o:master-styles>"),
        }
    )


def picture(format):
    data = io.BytesIO()
    Image.new("RGB", (300, 300)).save(data, format)
    return data.getvalue()


SAVED = (FILES / "saved.mht").read_bytes()
LETTER = "Example Bank\nDear customer\n第一页"
READ = {
    "a.mht": (SAVED, "央行宣布下调利率"),
    "a.html": (b"<html><p>Fr<b>ee</b>", "Free"),
    "a.pdf": ((FILES / "form.pdf").read_bytes(), "Reason for request:\nrefund of my flight and hotel"),
    "a.docx": (letter(), LETTER),
    "a.pptx": (slides(), "第一\nin a table\nsay this\nsecond"),
    "a.odt": ((FILES / "report.odt").read_bytes(), "A late goal won the cup final"),
    "a.msg": ((FILES / "outlook.msg").read_bytes(), "Claim your free prize now"),
}


@pytest.mark.parametrize("right_name", READ)
def test_content_outweighs_the_name(tmp_path, monkeypatch, right_name):
    content, text = READ[right_name]
    for name in right_name, "download", "a.doc", "a.txt", "a.pdf", "a.zip":
        path = write(tmp_path / name, content)
        (document,) = inputs(path).items
        assert (document.text, document.id, document.path) == (text, str(path), path)
        assert corpus(f"x={path}").pairs == [("x", text)]
    assert inputs(tmp_path).texts == [text] * len([*tmp_path.iterdir()])
    pipe_in(monkeypatch, content)
    assert inputs("-").texts == [text]


@pytest.mark.parametrize(("module", "suffix"), [(gzip, ".gz"), (bz2, ".bz2"), (lzma, ".xz"), (zstd, ".zst")])
def test_compressed_files(tmp_path, module, suffix):
    table = module.compress(as_csv([("label", "text"), *ROWS]).encode())
    for name in f"a.csv{suffix}", "a.csv", "a":
        assert corpus(write(tmp_path / name, table)).pairs == ROWS
    for damaged in table[:-30], table[:12] + b"\xff" * 99:
        assert "damaged or cut short" in inputs(write(tmp_path / f"b.csv{suffix}", damaged)).said("failure")


def test_a_workbook_by_another_name(tmp_path):
    for name in "a.csv", "a":
        path = write(tmp_path / name, as_bytes(workbook(A=[("label", "text"), *ROWS])))
        assert corpus(path).pairs == ROWS


@pytest.mark.parametrize("name", ["a.doc", "a.msg", "a.key", "a.txt"])
@pytest.mark.parametrize("text", ["plain words", "%PDF-1.4 is a version", "PK and BZh9", "GIF89a was new"])
def test_text_is_text_whatever_its_name_and_first_word(tmp_path, name, text):
    for encoding in "utf-8", "utf-16":
        assert inputs(write(tmp_path / name, text, encoding)).texts == [text]


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("a", compound_file({"WordDocument": b""}), "Word 97.*--convert-to docx"),
        ("a.pptx", compound_file({"PowerPoint Document": b""}), "PowerPoint 97.*--convert-to pptx"),
        ("a.docx", compound_file({"EncryptedPackage": b""}), "has a password"),
        ("a.doc", rb"{\rtf1 words}", "RTF.*docx"),
        ("a.pages", zipped({"Index/Document.iwa": "x"}), "Pages.*export"),
        ("a", zipped({"mimetype": "application/epub+zip"}), "e-book.*ebook-convert"),
        ("a.zip", b"7z\xbc\xaf\x27\x1c\0\4", "7-Zip.*Unpack"),
        ("a", b"Rar!\x1a\x07\1\0", "RAR.*Unpack"),
        ("a.jpg", b"\0\0\0\x18ftypheic\0\0\0\0mif1heic", "HEIC.*Export it as JPEG"),
    ],
    ids=range(9),
)
def test_a_format_that_is_not_read_is_named_with_a_way_out(tmp_path, name, content, words):
    path = write(tmp_path / name, content)
    (notice,) = inputs(path).items
    with pytest.raises(CorpusError, match=words) as refusal:
        corpus(path)
    assert (notice.kind, notice.message) == ("failure", str(refusal.value))


@pytest.mark.parametrize("format", ["PNG", "JPEG", "GIF", "TIFF", "BMP"])
def test_a_picture_is_known_and_needs_the_extra(tmp_path, format):
    path = write(tmp_path / ("a.bmp" if format == "BMP" else "a"), picture(format))
    assert 'an image. Reading that binary file needs OCR, from the "ocr" extra' in inputs(path).said(
        "failure"
    )


def test_what_is_embedded_in_a_word_file(tmp_path):
    chunks = ("a.html", b"<p>1 &lt; 2</p>"), ("b.mht", SAVED), ("c.txt", b"<b> stays"), ("d.rtf", rb"{\rtf1}")
    result = inputs(write(tmp_path / "a.docx", letter(*chunks)))
    assert result.texts == [f"{LETTER}\n1 < 2\n央行宣布下调利率\n<b> stays"]
    assert "d.rtf: this is an RTF file" in result.said("warning")


def test_a_text_box_and_moved_text_count_once(tmp_path):
    document = docx.Document()
    run = "<w:r><w:t>{}</w:t></w:r>".format
    box = f'<AlternateContent xmlns="mc"><Choice>{run("box ")}</Choice><Fallback>{run("box ")}</Fallback>'
    moved = f"<w:moveFrom>{run('moved')}</w:moveFrom><w:moveTo>{run('moved')}</w:moveTo>"
    document.element.body.append(parse_xml(f"<w:p {nsdecls('w')}>{box}</AlternateContent>{moved}</w:p>"))
    assert inputs(write(tmp_path / "a.docx", as_bytes(document))).texts == ["box moved"]


def test_the_words_of_an_open_document_stay_whole_and_apart(tmp_path):
    body = (
        "<t:tracked-changes><t:p>deleted</t:p></t:tracked-changes><t:h>会议</t:h>"
        "<t:p>Fr<t:span>ee</t:span><t:s/>one<t:tab/>two<t:line-break/>three</t:p><t:p>four</t:p>"
    )
    path = write(tmp_path / "a.odt", open_document(body, "<t:p>letterhead</t:p>"))
    assert inputs(path).texts == ["letterhead\n会议\nFree one\ttwo\nthree\nfour"]


@pytest.mark.parametrize("transfer", ["base64", "quoted-printable", "8bit"])
def test_a_saved_page_in_gbk(tmp_path, transfer):
    page = EmailMessage()
    page.set_content("<p>發票</p>", subtype="html", charset="gbk", cte=transfer)
    page.add_related(picture("PNG"), "image", "png")
    assert inputs(write(tmp_path / "a.mhtml", page.as_bytes())).texts == ["發票"]


def test_a_saved_page_whose_charset_is_only_in_its_markup(tmp_path):
    saved = b"Content-Type: text/html\n\n" + "<meta charset=koi8-r><p>да".encode("koi8-r")
    assert inputs(write(tmp_path / "a.mht", saved)).texts == ["да"]


@pytest.mark.parametrize("ending", [b"\r\n", b"\r", b"  \n"])
def test_the_line_endings_of_a_saved_page_do_not_count(tmp_path, ending):
    content = b"\xef\xbb\xbf" + ending.join(SAVED.splitlines())
    assert inputs(write(tmp_path / "a.mht", content)).texts == [READ["a.mht"][1]]


def test_entities_are_not_expanded(tmp_path):
    xml = '<!DOCTYPE d [<!ENTITY a "words">]><d><body>&a;</body></d>'
    content = zipped({"mimetype": "application/vnd.oasis.opendocument.text", "content.xml": xml})
    assert "DOCTYPE" in inputs(write(tmp_path / "a.odt", content)).said("failure")


def test_the_source_of_a_pdf_is_not_read_as_lines(tmp_path):
    (notice,) = inputs(write(tmp_path / "a", pdf("words")), lines=True).items
    assert "this is a PDF, which has no lines" in notice.message


def test_an_outlook_message_reads_as_the_mail_that_it_was(tmp_path):
    headers = "Received: from a.example\r\n by b.example\r\nFrom: Li <li@example.com>\r\n"
    mail = EmailMessage()
    mail["Received"], mail["From"] = "from a.example by b.example", "Li <li@example.com>"
    mail["To"], mail["Subject"] = "王 <wang@example.org>", "发票 for March"
    mail.set_content("请查收")
    mail.add_alternative('<a href="https://example.net/">请查收</a>', subtype="html")
    mail.add_attachment(b"%PDF", "application", "pdf", filename="发票.pdf")
    saved = {
        "007D": f"Microsoft Mail Internet Headers\r\n{headers}Content-Type: text/x-gone;\r\n a=b\r\n",
        "0037": "发票 for March",
        "1000": "请查收\r\n",
        "10130102": '<a href="https://example.net/">请查收</a>'.encode("gbk"),
        "__recip_version1.0_#00000000": {"3001": "王", "3003": "/O=EXCHANGE", "39FE": "wang@example.org"},
        "__attach_version1.0_#00000000": {"3707": "发票.pdf", "37010102": b"%PDF"},
    }
    paths = write(tmp_path / "a.msg", outlook(saved, 936)), write(tmp_path / "a.eml", mail.as_bytes())
    for forced in False, True:
        ours, theirs = inputs(*paths, mail=forced).documents
        assert (ours.text, sorted(ours.fields)) == (theirs.text, sorted(theirs.fields))
    assert all(part.mail for part in corpus_parts(f"spam={paths[0]}"))


def test_an_old_outlook_message_in_its_code_page(tmp_path):
    saved = {"0037001E": "да".encode("cp1251"), "0C1F001E": b"li@example.com", "10090102": b"LZFu"}
    result = inputs(write(tmp_path / "a.msg", outlook(saved, 1251)))
    assert ("subject", "да") in result.documents[0].fields
    assert "only in RTF" in result.said("warning")


def test_no_subject_adds_a_header(tmp_path):
    path = write(
        tmp_path / "a.msg", outlook({"0037": "hi\r\nContent-Type: image/png\r\n\r\n", "1000": "words"})
    )
    assert inputs(path).texts == ["words"]


@pytest.mark.parametrize(
    ("name", "content", "kind", "text"),
    [
        ("a.txt", "会议" * 50, "text", "会议" * 10),
        ("a", pdf("Invoice for March and April"), "document", "Invoice for March an"),
        ("a.mht", SAVED, "document", "央行宣布下调利率"),
        ("a.msg", READ["a.msg"][0], "mail", "You have won\nClaim y"),
        ("a.xlsx", as_bytes(workbook(A=[("label", "text"), ("a", "b")])), "table", "label text\na b"),
        ("a.json", '{"theme": 1', "table", '{"theme": 1'),
        ("a.zip", zipped({"税.png": picture("PNG"), "b.md": "words"}), "archive", ""),
        ("a.png", picture("PNG"), "document", ""),
        ("a.docx", b"PK\3\4 cut", "document", ""),
    ],
    ids=range(9),
)
def test_any_file_has_a_preview(tmp_path, name, content, kind, text):
    found = preview(Source.named(str(write(tmp_path / name, content))), 20, MAIL.read)
    assert (found.format.kind, found.text, bool(found.problem)) == (
        kind,
        text,
        not text and kind != "archive",
    )


SOUND = {
    **{name: READ[name][0] for name in ("a.mht", "a.pdf", "a.odt", "a.msg")},
    "a.zip": zipped({"a/a.txt": "one", "b/b.txt": "two"}),
    "a.tar": tarred({"a/a.txt": "one", "b/b.txt": "two"}, "")[:2048],
}


@pytest.mark.parametrize("name", SOUND)
@given(where=st.floats(0, 1), damage=st.binary(min_size=1, max_size=4), cut=st.booleans())
def test_damage_brings_only_errors_of_ours(tmp_path, name, where, damage, cut):
    start = int(where * len(SOUND[name]))
    path = write(
        tmp_path / name, SOUND[name][:start] + damage + SOUND[name][start + len(damage) :] * (not cut)
    )
    assert inputs(path).items
    assert len(preview(Source.named(str(path)), 20, MAIL.read).text) <= 20
    with suppress(TextnbError):
        corpus(path)
