"""Ways to write small inputs, and to read them to the end."""

import csv
import io
from pathlib import Path

import openpyxl

from textnb.bulk.reading import read_item
from textnb.core.document import Document
from textnb.core.progress import Notice
from textnb.model.settings import Settings
from textnb.sources.inputs import Corpus, Inputs
from textnb.sources.options import ReadOptions
from textnb.sources.plan import plan
from textnb.sources.tabular.opening import open_table

FILES = Path(__file__).with_name("files")
ROWS = [
    ("spam", "恭喜您中奖了，请点击链接领取"),
    ("ham", "See you at lunch, around noon?"),
    ("spam", 'Win a "free" prize; call now'),
    ("ham", "明天下午开会，记得带电脑"),
    ("ham", "The café opens at nine"),
    ("spam", "Cheap pills for you today"),
]
MAIL = Settings(mail=True).featurizer()
FLIPPED = [(text, label) for label, text in ROWS]


def read_all(parts):
    """The documents and notices, as a mail model reads them."""
    return [read_item(MAIL, item) for part in parts for item in part]


class Result:
    def __init__(self, *parts):
        self.items = read_all(parts)
        self.documents = [item for item in self.items if isinstance(item, Document)]
        self.pairs = [(document.label, document.text) for document in self.documents]
        self.texts = [document.text for document in self.documents]
        self.ids = [document.id for document in self.documents]

    def said(self, kind):
        return "\n".join(i.message for i in self.items if isinstance(i, Notice) and i.kind == kind)


def corpus_parts(*specs, **options):
    return plan(Corpus([*map(str, specs)], ReadOptions(**options)))


def input_parts(*paths, lines=False, **options):
    return plan(Inputs((*map(str, paths),), lines=lines, reading=ReadOptions(**options)))


def corpus(*specs, **options):
    return Result(*corpus_parts(*specs, **options))


def inputs(*paths, **options):
    return Result(*input_parts(*paths, **options))


def table_at(path, **options):
    return open_table(str(path), ReadOptions(**options))


def write(path, content, encoding="utf-8"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode(encoding) if isinstance(content, str) else content)
    return path


def as_csv(rows, separator=",", **options):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, **options).writerows(rows)
    return text.getvalue()


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    return book


def as_bytes(office_file):
    data = io.BytesIO()
    office_file.save(data)
    return data.getvalue()


def pdf(text):
    """A PDF of one page, which draws `text`."""
    drawing = f"BT /F1 12 Tf 20 100 Td ({text}) Tj ET"
    objects = [
        "<</Type/Catalog/Pages 2 0 R>>",
        "<</Type/Pages/Kids[3 0 R]/Count 1>>",
        "<</Type/Page/Parent 2 0 R/MediaBox[0 0 400 200]/Contents 4 0 R/Resources<</Font<</F1 5 0 R>>>>>>",
        f"<</Length {len(drawing)}>>stream\n{drawing}\nendstream",
        "<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>",
    ]
    body = "".join(f"{number} 0 obj\n{item}\nendobj\n" for number, item in enumerate(objects, 1))
    return f"%PDF-1.4\n{body}trailer\n<</Root 1 0 R>>\n%%EOF\n".encode()


def pipe_in(monkeypatch, data):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(data)))
