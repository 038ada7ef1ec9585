"""A label typed into textnb_label is kept and learned. A guess there is refreshed, and never learned."""

import csv
import json
import shlex
import shutil
import subprocess
from pathlib import Path

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from openpyxl.comments import Comment
from openpyxl.styles import PatternFill
from sources.reading import as_csv, corpus, inputs, workbook, write
from support import facts, records, run

from textnb import Classifier, Tagger
from textnb.core.progress import Progress
from textnb.labelling.sitting import Labelling, LabelOptions
from textnb.model.settings import Settings
from textnb.sources.options import ReadOptions
from textnb.sources.tabular.columns.corrections import Origin, Results, Signer

LABEL, PROBABILITY = "textnb_label", "textnb_probability"
TEXTS = ["win cash now", "lunch today", "win a raffle", "raffle raffle win", "zzz"]
WRONG, ALIKE = TEXTS[2:4]
FORMATS = ["csv", "xlsx", "jsonl"]


@pytest.fixture(autouse=True)
def _models(here):
    Classifier().fit(["win cash", "lunch today"], ["spam", "ham"]).save("textnb.model")
    Classifier().fit(["win cash", "lunch today"], ["money", "food"]).save("other.model")


def load(name):
    if name.endswith("jsonl"):
        return [json.loads(line) for line in Path(name).read_text("utf-8").splitlines()]
    if name.endswith("csv"):
        return [*csv.DictReader(Path(name).read_text("utf-8").splitlines())]
    header, *rows = openpyxl.load_workbook(name).active.values
    return [dict(zip(header, row, strict=True)) for row in rows]


def save(name, rows):
    grid = [[*rows[0]], *([*row.values()] for row in rows)]
    if name.endswith("xlsx"):
        workbook(Data=grid).save(name)
    else:
        write(Path(name), as_csv(grid) if name.endswith("csv") else "\n".join(map(json.dumps, rows)))
    return name


def sheet(name, texts=TEXTS):
    return save(name, [{"id": n, "text": text} for n, text in enumerate(texts)])


def edit(name, text, label=None, **cells):
    cells |= {} if label is None else {LABEL: label}
    save(name, [row | cells if text in (row["text"], None) else row for row in load(name)])


def labels(name):
    return {row["text"]: row[LABEL] or None for row in load(name)}


def corrected(name, label="ham"):
    run("classify", sheet(name), "-o", name)
    assert labels(name)[WRONG] == "spam"
    edit(name, WRONG, label)
    return name


@pytest.mark.parametrize("suffix", FORMATS)
def test_a_correction_outlasts_sorting_renaming_and_another_model(suffix):
    name = save(f"renamed.{suffix}", load(corrected(f"a.{suffix}"))[::-1])
    said = run("classify", name, "-o", name).stdout
    assert "Kept 1 correction" in said
    assert labels(name) == dict(zip(TEXTS, ["spam", "ham", "ham", "ham", None], strict=True))
    run("classify", name, "-o", name, "-m", "other.model")
    assert [labels(name)[text] for text in TEXTS[:3]] == ["money", "food", "ham"]
    assert corpus(name).pairs == [("ham", WRONG)]
    assert WRONG not in inputs(name, unlabelled_only=True).texts

    assert records("classify", "--text", WRONG)[0]["label"] == "spam"
    assert "took 1 correction" in run(*shlex.split(said.partition("run: textnb ")[2])).stderr
    assert facts("info")["documents"] == {"ham": 2, "spam": 1}
    assert "run:" not in run("classify", name, "-o", name).stdout


@pytest.mark.parametrize("suffix", FORMATS)
def test_corrections_in_the_output_follow_their_rows_or_stop_the_run(suffix):
    table, output = sheet(f"in.{suffix}", [*TEXTS, WRONG]), f"out.{suffix}"
    run("classify", table, "-o", output)
    rows = load(output)
    rows[2][LABEL], rows[4][LABEL], rows[5][LABEL] = "ham", "sleep", "club"
    save(output, rows[::-1])
    save(table, [{"id": 9, "text": "cash"}, *load(table)])
    for _ in range(2):
        run("classify", table, "-o", output)
        assert corpus(output).pairs == [("ham", WRONG), ("sleep", "zzz"), ("club", WRONG)]
    before = Path(output).read_bytes()
    refused = run("classify", sheet(table, TEXTS[:2]), "-o", output, code=1)
    assert "3 corrections would be lost" in refused.stderr
    assert Path(output).read_bytes() == before


def test_a_correction_in_another_case_is_the_models_label():
    run("classify", corrected("a.csv", "Ham."), "-o", "a.csv")
    assert (labels("a.csv")[WRONG], labels("a.csv")[ALIKE]) == ("Ham.", "ham")


def test_two_corrections_of_one_row_stop_the_run():
    run("classify", corrected("a.csv"), "-o", "b.csv")
    edit("b.csv", WRONG, "club")
    edit("a.csv", WRONG, "food")
    assert "Make the two agree" in run("classify", "a.csv", "-o", "b.csv", code=1).stderr


@pytest.mark.parametrize(("suffix", "typed"), [("csv", "spam, club"), ("jsonl", 'sp"am')])
def test_a_correction_that_breaks_its_row_is_not_lost(suffix, typed):
    output = Path(f"out.{suffix}")
    run("classify", sheet(f"in.{suffix}"), "-o", output)
    write(output, output.read_text().replace("spam", typed, 1))
    for table in (f"in.{suffix}", output):
        run("classify", table, "-o", output, code=1)
        assert typed in output.read_text()


def test_a_correction_wins_over_the_label_column():
    name = save(
        "a.csv",
        [{"text": t, "label": x} for t, x in zip(TEXTS, ["spam", "ham", "spam", "", ""], strict=True)],
    )
    run("classify", name, "-o", name)
    edit(name, WRONG, "ham")
    edit(name, "zzz", "ham")
    said = run("train", name).stderr
    assert "took 2 corrections" in said
    assert said.count("Make the two agree") == 1
    assert facts("info")["documents"] == {"ham": 3, "spam": 1}
    run("classify", name, "-o", name, "--corpus", name)
    assert corpus(name).pairs == [("spam", TEXTS[0]), ("ham", TEXTS[1]), ("ham", WRONG), ("ham", "zzz")]


def test_a_column_of_authors_is_not_taken_for_labels_beside_corrections():
    name = save("a.csv", [{"text": text, "by": "Li"} for text in TEXTS])
    run("classify", name, "-o", name)
    edit(name, WRONG, "ham")
    assert corpus(name).pairs == [("ham", WRONG)]


def test_our_columns_are_known_in_another_spelling():
    path = Path(corrected("a.csv"))
    write(path, path.read_text().replace(LABEL, "Textnb Label").replace(PROBABILITY, PROBABILITY.upper()))
    run("classify", path, "-o", path)
    assert corpus(path).pairs == [("ham", WRONG)]


def test_a_model_does_not_remember_to_take_guesses_for_labels():
    run("train", corrected("a.csv"), "--label-column", LABEL, "-m", "all.model")
    assert len(records("learn", "--corpus", "a.csv", "-m", "all.model")) == 1


@pytest.mark.parametrize("typed", ["HAM", "ham.", "Ham。"])
def test_an_answer_in_another_spelling_is_the_same_label(typed):
    user = Labelling(LabelOptions(corrected("a.csv"), "a.csv", ReadOptions(), Settings()), Progress())
    assert user.answer(typed) == "ham"
    assert [*user.question.probabilities] == ["ham"]


def test_label_does_not_ask_for_a_corrected_row():
    user = Labelling(LabelOptions(corrected("a.csv"), "a.csv", ReadOptions(), Settings()), Progress())
    assert [(row.label, row.text) for row in user.labelled] == [("ham", WRONG)]
    while user.question:
        user.answer("asked")
    assert [label for label, _ in corpus("a.csv").pairs] == ["asked", "asked", "ham", "asked", "asked"]


@pytest.mark.parametrize(("suffix", "typed"), [("csv", "club; money"), ("jsonl", ["club", "money"])])
def test_several_labels(suffix, typed):
    Tagger().fit(["win cash", "lunch today"], [["money", "spam"], ["food"]]).save("textnb.model")
    name = sheet(f"a.{suffix}")
    run("classify", name, "-o", name)
    edit(name, WRONG, typed)
    run("classify", name, "-o", name)
    assert labels(name)[WRONG] == typed
    assert corpus(name, multi_label=True).pairs == [(("club", "money"), WRONG)]


@pytest.mark.parametrize(("suffix", "typed"), [("csv", "[]"), ("xlsx", "[]"), ("jsonl", "[]"), ("jsonl", [])])
def test_a_correction_to_no_labels(suffix, typed):
    Tagger().fit(["win cash", "lunch today"], [["money", "spam"], ["food"]]).save("textnb.model")
    name = sheet(f"a.{suffix}")
    run("classify", name, "-o", name)
    edit(name, TEXTS[0], typed)
    run("classify", name, "-o", name)
    assert load(name)[0][LABEL] == typed
    assert corpus(name, multi_label=True).pairs == [((), TEXTS[0])]


@pytest.mark.parametrize("typed", ["spam, ham", "x" * 300])
def test_a_correction_that_is_no_label_is_kept(typed):
    assert "kept but not learned" in run("classify", corrected("a.csv", typed), "-o", "a.csv").stderr
    assert labels("a.csv")[WRONG] == typed


@pytest.mark.parametrize("spoil", [lambda p: f"{float(p):.2f}", lambda p: f"{float(p):.0%}", lambda p: ""])
def test_without_check_digits_nothing_is_lost_and_nothing_is_learned(spoil):
    save("a.csv", [row | {PROBABILITY: spoil(row[PROBABILITY])} for row in load(corrected("a.csv"))])
    for _ in range(2):
        assert f"Empty the {PROBABILITY}" in run("learn", "--corpus", "a.csv", code=1).stderr
        assert "a.csv:4: kept 1 label" in run("classify", "a.csv", "-o", "a.csv").stderr
        assert (labels("a.csv")[WRONG], labels("a.csv")[ALIKE]) == ("ham", "spam")
    edit("a.csv", WRONG, **{PROBABILITY: ""})
    assert corpus("a.csv").pairs == [("ham", WRONG)]


def test_the_model_recognises_a_correction_in_a_sheet_of_release_1_1():
    found = records("classify", sheet("a.csv"))
    rows = zip(TEXTS, found, strict=True)
    save(
        "a.csv",
        [{"text": text, LABEL: r["label"], PROBABILITY: round(r["probability"], 4)} for text, r in rows],
    )
    edit("a.csv", WRONG, "ham")
    run("classify", "a.csv", "-o", "a.csv")
    assert corpus("a.csv").pairs == [("ham", WRONG)]


def test_a_sheet_in_which_every_row_is_corrected():
    run("classify", sheet("a.csv", [WRONG]), "-o", "a.csv")
    edit("a.csv", WRONG, "ham")
    run("classify", "a.csv", "-o", "a.csv")
    assert corpus("a.csv").pairs == [("ham", WRONG)]


MANY = [f"label {n}" for n in range(300)]
SIGNER = Signer(MANY)


@given(st.floats(0, 1), st.sampled_from(["", *MANY]), st.sampled_from(".,"))
def test_check_digits_fit_the_guess_and_no_other_label(probability, guess, point):
    signed = SIGNER.signed(probability, guess)
    assert 0 < signed < 1
    assert signed == pytest.approx(probability, abs=3e-4)
    cell = str(signed).replace(".", point)
    typed = {label for label in MANY if Results(0, 1).origin([label, cell]) is Origin.TYPED}
    assert typed == {*MANY} - {guess}


@pytest.mark.parametrize(
    ("guess", "saved"), [("007", "7"), ("true", "TRUE"), ("3-5", "5-Mar"), ("垃圾", "??")]
)
def test_a_guess_that_a_spreadsheet_rewrote_is_not_typed(guess, saved):
    assert Results(0, 1).origin([saved, str(SIGNER.signed(0.9, guess))]) is not Origin.TYPED


def test_sheets_that_are_already_written_keep_their_meaning():
    assert Signer(["spam", "垃圾"]).signed(0.9, "垃圾") == 0.90002488


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("soffice"), reason="LibreOffice is not installed")
@pytest.mark.parametrize(
    ("before", "after"), [("csv", "csv"), ("csv", "xlsx"), ("xlsx", "csv"), ("xlsx", "xlsx")]
)
def test_a_correction_outlasts_libreoffice(here, before, after):
    profile = f"-env:UserInstallation={(here / 'profile').as_uri()}"
    command = ["soffice", profile, "--headless", "--convert-to", after, "--outdir", "saved"]
    subprocess.run([*command, corrected(f"a.{before}")], check=True, capture_output=True)
    result = corpus(f"saved/a.{after}")
    assert result.pairs == [("ham", WRONG)]
    assert "left out" not in result.said("note")


def test_the_answers_that_label_saved_in_the_output_are_not_overwritten():
    answered = "text,label\nwin cash now,spam\nlunch today,\n"
    Path("out.csv").write_text(answered)
    for table in "text\nwin cash now\nlunch today\n", answered.replace("spam", "ham"):
        Path("in.csv").write_text(table)
        assert "in.csv lacks" in run("classify", "in.csv", "-o", "out.csv", code=1).stderr
        assert Path("out.csv").read_text() == answered


def classified(suffix):
    run("classify", sheet(table := f"in.{suffix}"), "-o", output := f"out.{suffix}")
    return table, output


def own_cells(name):
    return [{key: cell for key, cell in row.items() if key not in (LABEL, PROBABILITY)} for row in load(name)]


EDITS = {
    "a note": lambda rows: [
        row | {"note": "call her back about this" if n == 1 else None} for n, row in enumerate(rows)
    ],
    "a cell": lambda rows: [rows[0] | {"id": 77}, *rows[1:]],
    "a text": lambda rows: [*rows[:-1], rows[-1] | {"text": "sleep"}],
    "a row": lambda rows: [*rows, dict.fromkeys(rows[0]) | {"text": "cash"}],
}


@pytest.mark.parametrize("suffix", FORMATS)
@pytest.mark.parametrize("change", EDITS)
def test_an_edited_output_is_refreshed_or_else_left_alone(suffix, change):
    table, output = classified(suffix)
    edited = own_cells(save(output, EDITS[change](load(output))))
    run("classify", table, "-o", output, "-m", "other.model")
    assert (own_cells(output), labels(output)[TEXTS[0]]) == (edited, "money")
    before = Path(output).read_bytes()
    refused = run("classify", sheet(table, [*TEXTS, "more"]), "-o", output, code=1)
    assert f"that {table} lacks" in refused.stderr
    assert Path(output).read_bytes() == before


@pytest.mark.parametrize("suffix", FORMATS)
def test_an_untouched_output_follows_its_table(suffix, monkeypatch):
    table, output = classified(suffix)
    run("classify", sheet(table, ["cash", "lunch"]), "-o", output)
    assert labels(output) == {"cash": "spam", "lunch": "ham"}
    # On another machine, only the files can tell.
    monkeypatch.setenv("XDG_DATA_HOME", str(Path(table).absolute()))
    run("classify", sheet(table, ["cash", "lunch", "win"]), "-o", output)
    assert len(labels(output)) == 3
    run("classify", sheet(table, ["cash"]), "-o", output, code=1)


@pytest.mark.parametrize(
    ("extra", "change"),
    [
        ("a comment", lambda book: setattr(book.active["B2"], "comment", Comment("ask Li", "Ann"))),
        ("colour", lambda book: setattr(book.active["B2"], "fill", PatternFill("solid", "FFFF00"))),
        ("a formula", lambda book: book.active.cell(2, 9, "=A2")),
        ("row 3 of sheet 'Data'", lambda book: book.active.cell(3, 9, "beside the table")),
        ("row 1 of sheet 'Mine'", lambda book: book.create_sheet("Mine").append(["to do"])),
    ],
)
def test_what_was_added_to_a_workbook_stays(extra, change):
    table, output = classified("xlsx")
    change(book := openpyxl.load_workbook(output))
    book.save(output)
    run("classify", table, "-o", output)
    assert extra in run("classify", sheet(table, [*TEXTS, "more"]), "-o", output, code=1).stderr


def test_a_spreadsheets_way_with_dates_and_numbers_is_no_edit():
    Path("in.csv").write_text("day,text,sum\n2025-03-01,win cash,1.50\n2025-03-02,lunch,2\n")
    Path("out.csv").write_text(f"day,text,sum,{LABEL},{PROBABILITY}\n3/1/2025,win cash,1.5,club,\n")
    run("classify", "in.csv", "-o", "out.csv")
    assert labels("out.csv") == {"win cash": "club", "lunch": "ham"}


def test_a_note_under_no_name_stays_and_one_in_our_column_stops_the_run():
    table, output = classified("csv")
    rows = [row | {"": ""} for row in load(output)] * 3
    rows[0] = rows[0] | {"": "ask Li"}
    run("classify", table, "-o", save(output, rows), "-m", "other.model")
    assert (load(output)[0][""], load(output)[0][LABEL]) == ("ask Li", "money")
    edit(output, WRONG, **{PROBABILITY: "not sure"})
    assert "'not sure' in" in run("classify", table, "-o", output, code=1).stderr


def test_a_list_that_begins_with_an_empty_line_gets_a_whole_header():
    Path("in.csv").write_text("\nwin cash now please\nlunch today with me\n")
    run("classify", "in.csv", "-o", "out.csv")
    assert Path("out.csv").read_text().startswith(f"\n,{LABEL},{PROBABILITY}\nwin cash now please,spam,")


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("soffice"), reason="LibreOffice is not installed")
def test_libreoffices_way_with_fractions_and_truth_values_is_no_edit(here):
    rows = [{"text": text, "share": n / 7, "paid": n > 1} for n, text in enumerate(TEXTS)]
    run("classify", save("in.xlsx", rows[:-1]), "-o", "out.xlsx")
    edit("out.xlsx", WRONG, "ham")
    command = ["soffice", f"-env:UserInstallation={(here / 'profile').as_uri()}", "--headless"]
    subprocess.run([*command, "--convert-to", "xlsx", "--outdir", "saved", "out.xlsx"], check=True)
    run("classify", save("in.xlsx", rows), "-o", "saved/out.xlsx")
    assert corpus("saved/out.xlsx").pairs == [("ham", WRONG)]
