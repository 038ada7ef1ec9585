"""Corpora as other tools export them."""

import io
import json

import pandas as pd
import pytest
from sources.reading import FLIPPED, ROWS, as_csv, corpus, inputs, write

from textnb.errors import CorpusError

BY_LABEL = {label: [text for own, text in ROWS if own == label] for label in ("spam", "ham")}
HTML_ROWS = "".join(f"<tr><td>{label}<td><b>{text[:2]}</b>{text[2:]}</td>\n" for label, text in ROWS)
XML_ROWS = "".join(
    f'<Row><Cell ss:Index="2"><Data>{label}</Data></Cell><Cell><Data><![CDATA[{text}]]></Data></Cell></Row>'
    for label, text in [("label", "text"), *ROWS]
)
ARFF = "% About\n@RELATION sms\n@attribute 'the text' string\n@attribute @@class@@ {ham, spam}\n\n@data\n"


def parquet(frame):
    data = io.BytesIO()
    frame.to_parquet(data, row_group_size=4)
    return data.getvalue()


def lines(form):
    return "".join(form.format(n=n, code=len(a), label=a, text=b) + "\n" for n, (a, b) in enumerate(ROWS))


def intents(name, key, form=str):
    return [
        {name: label, key: [*map(form, texts)], "responses": ["Fine."]} for label, texts in BY_LABEL.items()
    ]


SAME_CORPUS = {
    "fasttext-comma.txt": lines("__label__{label},{text}"),
    "fasttext-wide-comma.txt": lines("__label__{label}，{text}"),
    "fasttext-dbpedia.txt": lines("__label__{label} , {text}"),
    "fasttext-last.txt": lines("{text},__label__{label}"),
    "bars.txt": lines("900{n}|,|{label}|,|{text}|,|{label},news|,|"),
    "toutiao.txt": lines("655{n}_!_10{code}_!_{label}_!_{text}_!_新闻,词{n}"),
    "colons.dat": "label::text\n" + lines("{label}::{text}"),
    "three-bars.txt": lines("{text} ||| {label}"),
    "marked.txt": lines("{label}<SEP>{text}"),
    "first-word.label": lines("{label} {text}"),
    "first-word-header.txt": "label text\n" + lines("{label} {text}"),
    "last-word.txt": lines("{text} {label}"),
    "weka.arff": ARFF + lines("{text!r}, {label} % a note"),
    "double-quotes.arff": ARFF + "".join(f"{json.dumps(t, ensure_ascii=False)},{k},{{2}}\n" for k, t in ROWS),
    "sparse.arff": ARFF + lines("{{0 {text!r}, 1 {label}}}").replace(", 1 ham", ""),
    "page.xls": f"<html><table><tr><td>Title</table><table><tr><th>label<th>text{HTML_ROWS}</table>",
    "bare.xls": f"<table>{HTML_ROWS}",
    "2003.xls": f'<?xml version="1.0"?><Workbook><Worksheet><Table>{XML_ROWS}</Table></Worksheet></Workbook>',
    "text.xls": as_csv([("label", "text"), *ROWS], "\t"),
    "rows.parquet": parquet(pd.DataFrame(ROWS, columns=["label", "text"])),
    "parquet-with-no-suffix": parquet(pd.DataFrame(ROWS, columns=["label", "text"])),
    "chatbot.json": json.dumps({"intents": intents("tag", "patterns")}),
    "kaggle.json": json.dumps({"intents": intents("intent", "text")}),
    "intents.jsonl": "\n".join(map(json.dumps, intents("intent", "utterances"))),
    "watson.json": json.dumps(
        {"intents": intents("intent", "examples", lambda text: {"text": text}), "entities": [{"entity": "x"}]}
    ),
    "alexa.json": json.dumps(
        {"interactionModel": {"languageModel": {"intents": intents("name", "samples")}}}
    ),
    "keyed.json": json.dumps({label: {"patterns": texts} for label, texts in BY_LABEL.items()}),
    "one-split.json": json.dumps({"train": FLIPPED}),
    "rasa.json": json.dumps(
        {
            "rasa_nlu_data": {
                "common_examples": [{"text": text, "intent": label, "entities": []} for label, text in ROWS],
                "regex_features": [{"name": "zip", "pattern": "[0-9]{5}"}],
            }
        }
    ),
    "nlu.yml": "nlu:\n- synonym: lunch\n  examples: |\n    - dinner\n"
    + lines("- intent: {label}\n  examples: |\n    - {text}")
    .replace("lunch", "[lunch](meal)")
    .replace("nine", '[nine]{"entity": "hour"}'),
    "labels.yaml": json.dumps(BY_LABEL, indent=1),
}


@pytest.mark.parametrize("name", SAME_CORPUS)
def test_each_layout_gives_the_same_corpus(tmp_path, name):
    result = corpus(write(tmp_path / name, SAME_CORPUS[name]))
    assert sorted(result.pairs) == sorted(ROWS)
    assert result.said("failure") == result.said("warning") == ""


@pytest.mark.parametrize("name", ["weka.arff", "page.xls", "rows.parquet", "chatbot.json", "nlu.yml"])
def test_each_format_can_be_classified(tmp_path, name):
    assert sorted(inputs(write(tmp_path / name, SAME_CORPUS[name])).texts) == sorted(text for _, text in ROWS)


@pytest.mark.parametrize("header", ["greet,refund,hours", "greet,refund"])
def test_a_column_for_each_label(tmp_path, header):
    labels = header.split(",")
    rows = [labels, *([f"{label} text {n}" for label in labels] for n in range(30)), ["", "one more"]]
    path = write(tmp_path / "wide.csv", as_csv(rows))
    with pytest.raises(CorpusError, match="a column of texts for each label, pass --label-column header"):
        corpus(path)
    expected = [(label, text) for row in rows[1:] for label, text in zip(labels, row, strict=False) if text]
    assert corpus(path, label_column="header").pairs == expected


def test_telegram_gives_each_message_whole(tmp_path):
    styled = [
        "claim your ",
        {"type": "bold", "text": "fr"},
        "ee ",
        {"type": "text_link", "text": "prize", "href": "x"},
    ]
    messages = [
        {"type": "service", "date": "2025", "action": "create_group", "title": "Club", "text": ""},
        {"type": "message", "date": "2025", "from": "Ann", "text": "lunch?"},
        {"type": "message", "date": "2025", "from": "Ann", "photo": "a.jpg", "text": ""},
        {"type": "message", "date": "2025", "from": "Bob", "text": styled, "text_entities": styled},
    ]
    chat = {"name": "Club", "type": "private_group", "messages": messages}
    account = {"about": "…", "chats": {"list": [chat, {"messages": []}]}, "left_chats": {"list": [chat]}}
    texts = ["lunch?", "claim your free prize"]
    assert inputs(write(tmp_path / "chat.json", json.dumps(chat))).texts == texts
    assert corpus(f"ham={write(tmp_path / 'all.json', json.dumps(account, indent=1))}").texts == texts * 2


def test_a_label_that_spans_rows_of_a_page_belongs_to_each(tmp_path):
    page = (
        "<table><tr><th>label<th>text<tr><td rowspan=2>a &amp; b<td>one<br>two<tr><td>three<tr><td>c<td>four"
    )
    pairs = [("a & b", "one\ntwo"), ("a & b", "three"), ("c", "four")]
    assert corpus(write(tmp_path / "a.xls", page)).pairs == pairs


@pytest.mark.parametrize(
    ("name", "content", "pairs"),
    [
        ("a.jsonl", '{"text": ["win", "cash"], "label": "a"}\n' * 2, [("a", "win\ncash")] * 2),
        ("a.json", '{"train": ["a seat"], "taxi": ["a cab"]}', [("train", "a seat"), ("taxi", "a cab")]),
        ("a.yml", "nlu:\n- intent: no\n  examples:\n  - text: 'off'\n", [("no", "off")]),
        ("a.yml", "---\nyes: [sure]\nno: [nope]\n---\n", [("yes", "sure"), ("no", "nope")]),
        ("a.yml", "text: sure\nlabel: yes\n---\ntext: nope\nlabel: no\n", [("yes", "sure"), ("no", "nope")]),
        (
            "a.txt",
            "__label__Health,Fitness run\n__label__News vote\n",
            [("Health,Fitness", "run"), ("News", "vote")],
        ),
        (
            "a.csv",
            "cpp,use std::sort\ncpp,try std::map\n",
            [("cpp", "use std::sort"), ("cpp", "try std::map")],
        ),
        (
            "a.csv",
            "play jazz,a\nplay rock,a\nplay pop,b\n",
            [("a", "play jazz"), ("a", "play rock"), ("b", "play pop")],
        ),
    ],
)
def test_what_only_looks_like_such_a_layout(tmp_path, name, content, pairs):
    assert corpus(write(tmp_path / name, content)).pairs == pairs


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.json", json.dumps({"train": FLIPPED, "test": FLIPPED}), "splits 'train', 'test'.*jq .train"),
        ("a.json", json.dumps({"oos_val": ["a"], "val": ["b"], "train": ["c"]}), "'oos_val', 'val', 'train'"),
        ("a.txt", "__label__a one\n__label__a,__label__b two\n", "several labels"),
        ("a.txt", "What is it\nWhat was that\nWho is he\nWho was she\n", "no label column"),
        ("a.yml", "a: &x [one]\nb: *x\n", "aliases"),
        ("a.yml", "nlu:\n- intent: [\n", r"a.yml:3: not valid YAML"),
        ("a.arff", "@relation r\n@attribute a string\n", "lacks @attribute or @data"),
        ("a.xls", "<table></table>", "no table with cells"),
        ("a.xls", "<table>" + "<td colspan=999999>" * 11, "over 10,000,000 cells"),
        ("a.parquet", SAME_CORPUS["rows.parquet"][:-9], "cannot be read as a Parquet file"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 20 else "",
)
def test_what_is_refused(tmp_path, name, content, message):
    with pytest.raises(CorpusError, match=message):
        corpus(write(tmp_path / name, content))
