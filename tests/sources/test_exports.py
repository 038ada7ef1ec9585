"""Other programs' exports give their texts and labels, and unknown structure is never learned."""

import io
import json
import re
import shlex

import olefile
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from sources.packing import zipped
from sources.reading import FILES, ROWS, as_csv, corpus, inputs, write
from support import label_sizes, run

from textnb.errors import CorpusError
from textnb.sources.tabular.readers.compound import compound_file

TEXTS = [text for _, text in ROWS]


def json_lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def annotation(*choices, control="topic", **more):
    value = {
        "from_name": control,
        "to_name": "t",
        "type": "choices",
        "id": "x",
        "value": {"choices": choices},
    }
    return {"id": 7, "result": [value] * bool(choices), "lead_time": 2.5, **more}


def task(text, *annotations, key="text", **data):
    return {
        "id": 1,
        "data": {key: text, **data},
        "annotations": annotations,
        "predictions": [annotation("x")],
    }


def pieces(text):
    return {
        "data": [{"text": text[:2]}, {"text": text[2:5], "entity": "e", "slot_name": "s"}, {"text": text[5:]}]
    }


def by_label(form):
    return {label: [form(text) for own, text in ROWS if own == label] for label in ("spam", "ham")}


STUDIO = ("annotation_id", "annotator", "created_at", "id", "lead_time", "verdict", "text", "updated_at")
SAME_CORPUS = {
    "studio.json": json.dumps([task(text, annotation(label)) for label, text in ROWS]),
    "studio-named.json": json.dumps(
        [task(text, annotation(label, control="category"), key="review", ref=3) for label, text in ROWS]
    ),
    "studio-disputed.json": json.dumps(
        [
            task(
                text,
                annotation(label),
                annotation(label),
                annotation("x"),
                annotation("x", was_cancelled=True),
            )
            for label, text in ROWS
        ]
    ),
    "studio-reviewed.json": json.dumps(
        [task(text, annotation(label, ground_truth=True), annotation("x")) for label, text in ROWS]
    ),
    "studio.csv": as_csv([STUDIO, *((n, 1, "2025", n, 2.5, k, t, "2025") for n, (k, t) in enumerate(ROWS))]),
    "studio-min.json": json.dumps(
        [dict(zip(STUDIO, (1, 1, "", 1, 2.5, k, t, ""), strict=True)) for k, t in ROWS]
    ),
    "doccano.jsonl": json_lines({"id": n, "data": t, "label": [k]} for n, (k, t) in enumerate(ROWS)),
    "doccano-intents.jsonl": json_lines({"text": t, "entities": [[0, 2, "X"]], "cats": [k]} for k, t in ROWS),
    "prodigy.jsonl": json_lines({"text": t, "label": k, "answer": "accept"} for k, t in ROWS),
    "prodigy-choice.jsonl": json_lines(
        {"text": t, "options": [{"id": "a", "text": "A"}], "accept": [k], "answer": "accept"} for k, t in ROWS
    ),
    "snips-benchmark.json": json.dumps(by_label(pieces)),
    "snips.json": json.dumps(
        {"intents": {k: {"utterances": texts} for k, texts in by_label(pieces).items()}, "language": "en"}
    ),
    "snips.yaml": "type: entity\nname: meal\nvalues: [lunch]\n"
    + "".join(
        f"---\ntype: intent\nname: {label}\nutterances: {json.dumps(texts)}\n"
        for label, texts in by_label(lambda text: text.replace("lunch", "[what:meal](lunch)")).items()
    ),
    "nlu.md": "<!-- Ours -->\n## synonym:meal\n- dinner\n\n"
    + "".join(f"## intent: {k}\r\n* {t} <!-- new -->\r\n" for k, t in ROWS).replace("lunch", "[lunch](meal)")
    + "## regex:zip\n- [0-9]{5}\n",
    "intents.json": json.dumps(
        [{"text": t, "intents": [k], "slots": {"a": {"b": 2, "c": 3}}} for k, t in ROWS]
    ),
    "records-by-label.json": json.dumps(by_label(lambda text: {"id": 5, "text": text})),
    "records-by-id.json": json.dumps({f"k{n}": {"text": t, "label": k} for n, (k, t) in enumerate(ROWS)}),
    "answer.json": json.dumps(
        {"took": 3, "hits": {"n": 6, "all": [{"text": t, "label": k} for k, t in ROWS]}}
    ),
    "titled.json": json.dumps(
        {"title": "Ours", "users": [{"id": 1}], "posts": [{"text": t, "label": k} for k, t in ROWS]}
    ),
    "formulas.csv": "".join(
        '="{}",="{}"\n'.format(k, t.replace('"', '""')) for k, t in [("label", "text"), *ROWS]
    ),
    "quoted-formulas.csv": as_csv([("label", "text"), *((f'="{k}"', t) for k, t in ROWS)]),
    "fenced.csv": f"```csv\n{as_csv([('label', 'text'), *ROWS])}```\n",
}


@pytest.mark.parametrize("name", SAME_CORPUS)
def test_each_export_gives_the_same_corpus(tmp_path, name):
    path = write(tmp_path / name, SAME_CORPUS[name])
    result = corpus(path)
    assert sorted(result.pairs) == sorted(ROWS)
    assert result.said("failure") == result.said("warning") == ""
    assert sorted(inputs(path).texts) == sorted(TEXTS)
    assert "learn --corpus" in inputs(path, teaching="ham").said("failure") or "verdict" in SAME_CORPUS[name]


SEVERAL = {
    "studio.json": json.dumps(
        [
            task("both", annotation("C#", "web")),
            task("skipped", annotation("web", was_cancelled=True)),
            task("not yet seen"),
            task("one", annotation("F#")),
        ]
    ),
    "studio.csv": as_csv(
        [
            STUDIO,
            (1, 1, "", 1, 2, json.dumps({"choices": ["C#", "web"]}), "both", ""),
            ("", "", "", 2, "", "", "not yet seen", ""),
            (2, 1, "", 3, 2, "F#", "one", ""),
        ]
    ),
    "trimmed.csv": as_csv(
        [("text", "label"), ("both", json.dumps({"choices": ["C#", "web"]})), ("one", "F#")]
    ),
    "doccano.csv": "id,text,label,Comments\n1,both,C##web,\n2,one,F#,\n",
    "prodigy.jsonl": json_lines(
        {"text": text, "accept": labels, "answer": answer}
        for text, labels, answer in [
            ("wrong", ["web"], "reject"),
            ("both", ["C#", "web"], "accept"),
            ("passed over", [], "ignore"),
            ("one", ["F#"], "accept"),
        ]
    ),
}


@pytest.mark.parametrize("name", SEVERAL)
def test_several_labels_and_rows_that_nobody_accepted(tmp_path, name):
    path = write(tmp_path / name, SEVERAL[name])
    assert corpus(path, multi_label=True).pairs == [(("C#", "web"), "both"), (("F#",), "one")]
    with pytest.raises(CorpusError, match="several labels"):
        corpus(path)


def test_a_rejected_answer_is_no_example_of_a_label_for_the_whole_file(tmp_path):
    path = write(tmp_path / "a.jsonl", SEVERAL["prodigy.jsonl"])
    assert corpus(f"code={path}").texts == ["both", "one"]
    assert len(inputs(path).texts) == 4


def test_a_hash_joins_only_labels_that_also_stand_alone(tmp_path):
    rows = "text,label\nx,a\ny,b\nz,{}\n"
    for cell, labels in ("a#b", ("a", "b")), ("a#12", ("a#12",)):
        assert corpus(write(tmp_path / "a.csv", rows.format(cell)), multi_label=True).pairs[2] == (
            labels,
            "z",
        )


SAID = ["who joins: anyone?", "count me in,\n\nand 我带茶", "great"]
STAMPS = {
    "android": "03/02/25, 09:0{} - ",
    "american": "2/3/25, 9:0{}\u202fPM - ",
    "german": "03.02.25, 09:0{} - ",
    "spanish": "3/2/2025 9:0{} p. m. - ",
    "chinese": "2025/2/3 下午9:0{} - ",
    "iphone": "[03/02/2025, 09:0{}:15] ",
    "iphone-american": "\u200e[2/3/25, 9:0{}:15 AM] ",
    "finnish": "[3.2.2025 klo 9.0{}.15] ",
    "arabic": "\u200f٣\u200f/٢\u200f/٢٠٢٥، ٩:٠{} م - ",
    "bulgarian": "3.02.25 г., 9:0{} ч. - ",
    "canadian": "2025-02-03, 9 h 0{} - ",
    "portuguese": "03/02/25 9:0{} da tarde - ",
    "turkish": "3.02.2025 ÖS 9:0{} - ",
    "vietnamese": "09:0{}, 03/02/2025 - ",
    "iphone-vietnamese": "[09:0{}:15 03/02/2025] ",
    "iphone-old": "03/02/2015, 09:0{}:15: ",
    "android-old": "9:0{}pm, Feb 3 - ",
    "unbroken": "03/02/25,\u00a009:0{}\u00a0- ",
    "copied": "[03/02, 09:0{}] ",
}


def chat(stamp):
    entries = [
        'Ann Example created group "Hikers"',
        "Hikers: \u200eMessages and calls are end-to-end encrypted.",
        f"Ann Example: {SAID[0]}",
        "+44 7700 900123: <Media omitted>",
        f"李雷: {SAID[1]}",
        "Bo: IMG-20250203-WA0001.jpg (file attached)",
        f"Bo: {SAID[2]} <This message was edited>",
    ]
    return "".join(f"{stamp.format(n)}{entry}\n" for n, entry in enumerate(entries))


@pytest.mark.parametrize("phone", STAMPS)
def test_whatsapp_gives_each_message_by_every_route(tmp_path, phone):
    text = chat(STAMPS[phone])
    path = write(tmp_path / "in/ham/chat.txt", text.replace("\n", "\r\n"), "utf-8-sig")
    archive = write(tmp_path / "chat.zip", zipped({"_chat.txt": text}))
    for result in inputs(path), inputs(archive), corpus(f"ham={path}"), corpus(tmp_path / "in"):
        assert result.texts == SAID
        assert not result.said("warning")
    assert inputs(path).ids == [f"{path}:{line}" for line in (3, 5, 9)]
    assert inputs(path, field_columns=("from",)).documents[1].fields == (("from", "李雷"),)
    assert "Leave out --lines" in inputs(path, lines=True, teaching="ham").said("failure")


def test_a_line_of_a_whatsapp_message_may_begin_with_a_date(tmp_path):
    said = ["plan:\n04/02/2025 we pack\n05/02/2025 Rome: we land", *TEXTS]
    said += ["example.com (cheap pills)", "<3 you >"]
    others = ["Missed voice call", "Ann Example.vcf (file attached)", "location: https://example.com/?q=1,2"]
    others += ["PTT-20250203-WA0002.opus (Datei angehängt)", "Plan.pdf (fichier joint)", "<省略多媒体>"]
    text = "".join(f"03/02/25, 09:00 - Ann: {message}\n" for message in said + others)
    assert inputs(write(tmp_path / "chat.txt", text)).texts == said


def test_a_long_chat_loses_no_line_between_blocks(tmp_path):
    assert inputs(write(tmp_path / "a.txt", chat(STAMPS["android"]) * 1500)).texts == SAID * 1500


@pytest.mark.parametrize(
    "form",
    [
        "2025-02-03 09:00:15 Ann: {}\n",
        "[09:00] <ann> {}\n",
        "2025-02-03 Ann: {}\n",
        "Feb 3, 2025 at 9:00 AM Ann: {}\n",
        "2025-02-03 09:00:15 李雷(12345)\n{}\n\n",
        "2025-02-03T09:00:15Z {}\n",
        "Mon 3 Feb 2025 09:00 Ann: {}\n",
        "09:00 <ann> {}\n",
        "Ann Example [03/02/2025 09:00]: {}\n",
        "Ann (2025-02-03): {}\n",
        "Ann, [03.02.2025 09:00]\r\n{}\r\n\r\n",
        "李雷 2025/2/3 9:00:15\n{}\n",
        "\x1b[32m2025-02-03 09:00:15\x1b[0m Ann: {}\n",
        "3-Feb-25 Ann: {}\n",
        "Feb 3, 2025 Ann: {}\n",
    ],
)
def test_other_dated_lines_lose_their_dates_and_names_with_a_warning(tmp_path, form):
    result = corpus(f"ham={write(tmp_path / 'a.txt', ''.join(map(form.format, TEXTS)))}")
    assert result.texts == TEXTS
    assert "--text-column" in result.said("warning")


@pytest.mark.parametrize("form", ["李雷 2025/2/3 9:00:15\n{}\n", "2025年2月3日 9:00 李雷：{}\n"])
def test_a_chat_in_gbk_gives_each_message(tmp_path, form):
    assert inputs(write(tmp_path / "a.txt", "".join(map(form.format, TEXTS)), "gbk")).texts == TEXTS


@pytest.mark.parametrize(
    "text",
    [
        "2025-03-01 Saturday: we went out\n2025-03-02 Sunday: we stayed in\n",
        "# Changes\n\n" + "2025-03-01 Fixed: a crash\n2025-03-02 Added: a menu\n" * 2,
        "Lease\n1.1.1 Rent: due monthly\n1.1.2 Rent: paid ahead\n",
        "2025-03-01 10:00:00 ERROR: disk full\n2025-03-01 10:00:01 INFO: trying again\n",
        "Version 3 (2025-03-03)\n- faster\nVersion 2 (2025-03-02)\n- safer\nVersion 1 (2025-03-01)\n- new\n",
        "## 1.1 (2025-03-01 10:00)\n- faster\n" * 3,
        "# TODO (2025-03-01): tidy up\n" * 3,
        "Due on 2025-03-01 10:00\n" * 4,
    ],
)
def test_a_document_with_dated_lines_stays_whole(tmp_path, text):
    path = write(tmp_path / "in/notes/a.txt", text)
    assert inputs(path).texts == corpus(tmp_path / "in").texts == [text]


@pytest.mark.parametrize("time", ["timestamp_ms", "timestamp"])
def test_messenger_gives_each_message_in_its_own_letters(tmp_path, time):
    def message(**keys):
        return {"sender_name": "Zoë".encode().decode("latin-1"), time: 1700000000000, **keys}

    said = [message(content=text.encode().decode("latin-1"), reactions=[{"actor": "A"}]) for text in TEXTS]
    others = [message(photos=[{"uri": "a.jpg"}]), message(content="Zoe called you.", call_duration=5)]
    others += [message(content="Zoe sent a photo."), message(content="You are now connected on Messenger")]
    export = {"participants": [{"name": "Zoe"}], "messages": others + said, "title": "Zoe"}
    result = inputs(write(tmp_path / "message_1.json", json.dumps(export)), field_columns=("from",))
    assert result.texts == TEXTS
    assert result.documents[0].fields == (("from", "Zoë"),)


def takeout():
    labels = [
        "Inbox,Opened",
        "Spam,Unread",
        "Archived,\n Spam filters",
        "=?UTF-8?B?5Z6D5Zy+6YKu5Lu2?=",
        "Trash",
    ]
    return "".join(
        f"From {n}@xxx Mon Mar 03 10:00:00 +0000 2025\nX-GM-THRID: {n}\nX-Gmail-Labels: {label}\n"
        f"From: a@example.com\nX-Gmail-Labels: Inbox\nSubject: s\n\nmail{n}\n\n"
        for n, label in enumerate(labels)
    )


def test_takeout_has_its_own_labels(tmp_path):
    path = write(tmp_path / "all.mbox", takeout())
    files = {"Takeout/Mail/all.mbox": takeout(), "Takeout/Mail/User Settings/Filters.json": "{}"}
    for where in path, write(tmp_path / "takeout.zip", zipped(files)):
        assert corpus(where).pairs == [
            ("ham", "mail0"),
            ("spam", "mail1"),
            ("ham", "mail2"),
            ("spam", "mail3"),
        ]
    assert len(inputs(path).texts) == 5


def test_what_gmail_calls_spam_is_never_learned_as_good(tmp_path):
    path = write(tmp_path / "in/ham/all.mbox", takeout())
    for result in corpus(f"ham={path}"), corpus(tmp_path / "in"), inputs(path, teaching="ham"):
        assert result.texts == ["mail0", "mail2", "mail4"]
        assert "left out the messages that Gmail labels Spam" in result.said("warning")
    assert corpus(f"spam={path}").texts == ["mail1", "mail3", "mail4"]
    run("learn", "ham", "-", "-m", tmp_path / "m", input=takeout())
    assert label_sizes("-m", tmp_path / "m") == {"ham": 3}


def test_gmails_spam_is_warned_of_once_however_large_the_mailbox(tmp_path):
    path = write(tmp_path / "all.mbox", takeout().replace("mail0", "mail0" + " " * 600_000) * 4)
    assert run("learn", "ham", path, "-m", tmp_path / "m").stderr.count("Gmail labels Spam") == 1


def test_takeout_loses_no_message_in_silence(tmp_path):
    unlabelled = (
        takeout().replace("X-Gmail-Labels: Inbox,Opened\n", "").replace("X-Gmail-Labels: Inbox\n", "")
    )
    foreign = "From a@example.com Mon Mar  3 10:00:00 2025\nFrom: a@example.com\n\nother\n"
    result = corpus(write(tmp_path / "all.mbox", unlabelled + foreign))
    assert result.pairs[:2] == [("ham", "mail0"), ("spam", "mail1")]
    assert "all.mbox#6: left out" in result.said("warning")


@pytest.mark.parametrize("name", ["all.mbox", "all", "all.zip"])
@pytest.mark.parametrize("end", ["\r\n", "\r"])
def test_a_mailbox_reads_the_same_with_any_line_ends(tmp_path, name, end):
    text = takeout().replace("\n", end)
    path = write(tmp_path / name, zipped({"Takeout/all.mbox": text}) if name == "all.zip" else text)
    assert inputs(path).texts == [f"mail{n}" for n in range(5)]
    assert corpus(path).pairs == corpus(write(tmp_path / "plain.mbox", takeout())).pairs


def nested(label, text):
    post = {"id": "p1", "at": "2025-03-01 10:00", "body": text}
    return post, [{"id": 5, "uid": f"u{len(text)}{text[0]}", "name": label}]


UNKNOWN = {
    "nested.jsonl": json_lines(dict(zip(("message", "tags"), nested(*row), strict=True)) for row in ROWS),
    "json.csv": as_csv([("text", "label"), *(map(json.dumps, nested(*row)) for row in ROWS)]),
    "python.csv": as_csv([("text", "label"), *(map(repr, nested(*row)) for row in ROWS)]),
    "dated.csv": as_csv([("text", "label"), *((f"03/02/25, 09:01 - Ann: {t}", k) for k, t in ROWS)]),
    "signed.csv": as_csv([("text", "label"), *((f"Ann [03/02/25 09:01]: {t}", k) for k, t in ROWS)]),
    "no-header.tsv": as_csv([(k, json.dumps(nested(k, t)[0])) for k, t in ROWS], "\t"),
}


@pytest.mark.parametrize("name", UNKNOWN)
def test_following_the_advice_on_unknown_structure_gives_the_right_corpus(tmp_path, name):
    path, model, options = write(tmp_path / name, UNKNOWN[name]), tmp_path / "m", []
    for _ in range(2 if "name" in UNKNOWN[name] else 1):
        error = run("train", path, "-m", model, *options, code=1).stderr
        options += shlex.split(re.search(r"--\w+-column \S+\w", error)[0])
    named = dict(zip(options[::2], options[1::2], strict=True))
    assert (
        corpus(path, text_columns=(named["--text-column"],), label_column=named.get("--label-column")).pairs
        == ROWS
    )
    run("train", path, "-m", model, *options)
    assert run("learn", "--corpus", path, "-m", model).stdout.count("known") == len(ROWS)


def test_a_part_is_classified_and_the_table_written_back(tmp_path):
    path, model = write(tmp_path / "a.csv", UNKNOWN["json.csv"]), tmp_path / "m"
    run("train", path, "-m", model, "--text-column", "text.body", "--label-column", "label.name")
    new = write(tmp_path / "b.csv", as_csv([("text",), *((json.dumps(nested(*row)[0]),) for row in ROWS)]))
    run("classify", new, "-m", model, "-o", new)
    assert corpus(new, text_columns=("text.body",), label_column="textnb_label").pairs == ROWS


@pytest.mark.parametrize("label", [[[0, 2, "NAME"]], {"a": 0.9, "b": 0.2}, {"id": 4, "at": "2025-03-01"}])
def test_spans_scores_and_ids_are_not_offered_as_labels(tmp_path, label):
    path = write(tmp_path / "a.jsonl", json_lines({"text": text, "label": label} for text in TEXTS))
    with pytest.raises(CorpusError, match="No part of them is a label"):
        corpus(path, multi_label=True)


def test_records_that_cannot_be_parsed_are_refused_too(tmp_path):
    rows = [
        ("text", "label"),
        *((repr({"body": text, "score": float("nan")}), label) for label, text in ROWS),
    ]
    with pytest.raises(CorpusError, match="'text' holds records"):
        corpus(write(tmp_path / "a.csv", as_csv(rows)))


def test_json_lines_under_one_label_give_only_their_texts(tmp_path):
    path = write(tmp_path / "a.txt", json_lines({"id": 5, "text": text} for text in TEXTS))
    assert corpus(f"ham={path}").texts == TEXTS


def test_braces_and_dates_in_ordinary_texts_are_text(tmp_path):
    texts = [
        '{"a": 1} is what I got',
        "[[wiki]] link",
        "{name}, hello",
        "03/02/25, 09:01 - Ann: quoted",
        "3.2.1 fails",
    ]
    rows = [("a", text) for text in texts]
    assert corpus(write(tmp_path / "a.csv", as_csv([("label", "text"), *rows]))).pairs == rows
    assert corpus(f"a={write(tmp_path / 'a.txt', chr(10).join(texts))}").pairs == rows
    assert (
        corpus(f"a={write(tmp_path / 'b.txt', chr(10).join(texts[3:] + texts[:3]))}").texts
        == texts[3:] + texts[:3]
    )
    for table in "text,label\n" + "2025-03-01 milk,food\n" * 3, "2025-03-01 milk\tfood\n" * 3:
        assert corpus(write(tmp_path / "c.txt", table)).pairs == [("food", "2025-03-01 milk")] * 3
    guide = "# Guide\n```md\n## intent:greet\n- hi\n```\n"
    assert inputs(write(tmp_path / "guide.md", guide)).texts == [guide]
    diary = "2025-03-01 was a Saturday.\nWe went out.\nIt rained.\n2025-03-02 was better.\nWe stayed in.\n"
    assert inputs(write(tmp_path / "diary.txt", diary)).texts == [diary]


def test_a_stray_record_among_texts_is_not_learned(tmp_path):
    rows = [{"label": label, "text": text} for label, text in [*ROWS, ("ham", {"id": 5, "body": "x"})]]
    result = corpus(write(tmp_path / "a.jsonl", json_lines(rows)))
    assert result.pairs == ROWS
    assert "a.jsonl:7: the row's text is a record" in result.said("warning")


def test_an_xls_with_a_careless_container_or_none(tmp_path):
    with olefile.OleFileIO(FILES / "unsorted.xls") as file:
        stream = file.openstream("Workbook").read()
    # So large that its container needs a second table of sectors.
    large = write(tmp_path / "large.xls", compound_file(stream + bytes(5_000_000)))
    for path in FILES / "unsorted.xls", write(tmp_path / "bare.xls", stream), large:
        assert [label for label, _ in corpus(path).pairs] == ["bug", "refund"] * 3


def test_parquet_times_that_python_has_no_value_for(tmp_path):
    far = pa.array([2**62] * 6, pa.timestamp("us"))
    columns = {
        "label": [label for label, _ in ROWS],
        "post": pa.StructArray.from_arrays([pa.array(TEXTS), far], ["body", "at"]),
        "at": far,
        "all": pa.array([[2**62]] * 6, pa.list_(pa.timestamp("us"))),
        "clock": pa.array([1] * 6, pa.time64("ns")),
    }
    pq.write_table(pa.table(columns), data := io.BytesIO())
    assert corpus(write(tmp_path / "a.parquet", data.getvalue()), text_columns=("post.body",)).pairs == ROWS
