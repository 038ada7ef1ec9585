"""`textnb label` in a real pseudo-terminal, and the sitting behind it."""

import re
import shlex
import time
from contextlib import ExitStack
from pathlib import Path

import openpyxl
import pytest
from labelling.terminal import LEFT, RIGHT, Terminal
from support import facts, run

from textnb.core.progress import Progress
from textnb.errors import CorpusError
from textnb.labelling.sitting import Labelling, LabelOptions
from textnb.model.settings import Settings
from textnb.sources.options import ReadOptions

pytestmark = pytest.mark.usefixtures("here")
ROWS = ["win cash now", "win a cash prize", "lunch at noon", "lunch at one", "cash for lunch"]


class LabelTerminal(Terminal):
    def next_row(self, keys):
        """The line of the row that is shown next, and all that is shown."""
        shown = self.press(keys, r"\.csv:\d+ \(.*undo")
        return int(re.findall(r"\.csv:(\d+) \(", shown)[-1]), shown


@pytest.fixture
def terminal():
    with ExitStack() as opened:
        yield lambda *arguments: opened.enter_context(LabelTerminal("label", *arguments))


def saved():
    """The labels of out.csv, by line."""
    lines = Path("out.csv").read_text("utf-8").split("\n")
    return {n: label for n, line in enumerate(lines[1:], 2) if (label := line.partition(",")[2])}


def sitting(path, output, **reading):
    return Labelling(LabelOptions(path, output, ReadOptions(**reading), Settings()), Progress())


@pytest.mark.slow
def test_from_no_labels_with_every_key_and_on_after_a_kill(terminal):
    table = "text\n" + "".join(f"{row} \x1b[8m\n" for row in ROWS)
    Path("in.csv").write_text(table)
    user = terminal("in.csv", "-o", "out.csv")
    first, shown = user.next_row("")
    assert ROWS[first - 2] in shown
    assert "nothing to undo" in user.next_row(LEFT)[1]
    second, _ = user.next_row("spam\r")
    assert saved() == {first: "spam"}
    third, shown = user.next_row("午饭\r")
    guess = re.search(r"^ +[12] +(\S+) +\d+%", shown, re.MULTILINE)[1]
    fourth, shown = user.next_row("\r")
    assert saved() == {first: "spam", second: "午饭", third: guess}
    assert "(3 of 5 labelled, guessed 1 of the last 1)" in shown
    assert user.next_row(RIGHT)[0] not in (first, second, third, fourth)
    assert [user.next_row(LEFT)[0] for _ in range(2)] == [fourth, third]
    assert saved() == {first: "spam", second: "午饭"}
    fourth, _ = user.next_row("2")
    user.press("SP", until="spam")
    user.press("\t", until="spam")
    user.next_row("\r")
    before = {first: "spam", second: "午饭", third: "午饭", fourth: "spam"}
    user.process.kill()
    assert saved() == before
    assert b"\x1b[8m" not in user.raw

    user = terminal("in.csv", "-o", "out.csv")
    last, shown = user.next_row("")
    assert "4 of 5 labelled" in shown
    user.press("=1+1\r", until="Every row is labelled.*undo")
    assert "Added 1 label" in user.press("\x04", until="textnb train out.csv")
    assert (user.process.wait(), saved()) == (0, before | {last: "'=1+1"})
    assert Path("in.csv").read_text() == table
    run("train", "out.csv")
    assert sorted(facts("info")["documents"].values()) == [1, 2, 2]


@pytest.mark.slow
@pytest.mark.parametrize("delay", [0, 0.01, 0.03, 0.1])
def test_a_kill_amid_saving_loses_no_answer_that_was_shown(terminal, delay):
    book = openpyxl.Workbook()
    for row in [["text"], *([f"{ROWS[n % 5]} {n}"] for n in range(1200))]:
        book.active.append(row)
    book.save("in.xlsx")
    user = terminal("in.xlsx", "-o", "out.xlsx")
    user.press("", until="labelled.*undo")
    user.press("spam\r" * 100, until=r"\(2 of")
    time.sleep(delay)
    shown = int(re.findall(rb"\((\d+) of 1,200", user.killed())[-1])
    labels = [label for _, label in openpyxl.load_workbook("out.xlsx").active.values]
    assert labels.count("spam") in (shown, shown + 1)
    assert len(sitting("in.xlsx", "out.xlsx").labelled) == labels.count("spam")
    assert sorted(map(str, Path().iterdir())) == ["in.xlsx", "out.xlsx"]


def test_keys_typed_ahead_count_and_a_digit_that_is_a_label_picks_itself(terminal):
    Path("in.csv").write_text("text,label\ngood,5\nbad,1\n" + "".join(f"{row},\n" for row in ROWS))
    user = terminal("in.csv", "-o", "out.csv", "--tokenizer", "whitespace", "--text-column", "text")
    user.next_row("")
    user.press("5513\r\x03", until="textnb train out.csv --text-column text --tokenizer whitespace")
    assert (user.process.wait(), sorted(saved().values())) == (0, [*"113555"])


@pytest.mark.slow
def test_the_commands_that_it_suggests_label_the_rest(terminal):
    rows = "\n".join(["内容,类别", "恭喜中奖,spam", "明天开会,ham", "中奖了,", "下午开会,", "中奖通知,"])
    Path("in.csv").write_text(rows, "gbk")
    user = terminal("in.csv", "-o", "my rows.csv", "--encoding", "gbk")
    user.next_row("")
    shown = user.press("\r\x04", until="label the rest.*gbk")
    train, classify = map(shlex.split, re.findall(r": textnb (.*)", shown))
    assert "--unlabelled" in train
    run(*train), run(*classify)
    labels = [row.split(",")[2] for row in Path("my rows.csv").read_text("gbk").splitlines()]
    assert labels == ["textnb_label", "spam", "ham", "spam", "ham", "spam"]


def test_it_needs_a_terminal():
    assert "needs a terminal" in run("label", "in.csv", "-o", "out.csv", code=2).stderr


def test_it_finds_every_label_early_and_learns_as_it_goes():
    topics = {"sport": "goal cup match", "food": "soup rice noodle", "money": "bank loan rate"}
    truth = {f"{words} no{n}": label for label, words in topics.items() for n in range(9)}
    Path("in.csv").write_text("text\n" + "\n".join(truth))
    user = sitting("in.csv", "out.csv")
    while user.question:
        user.answer(truth[user.question.document.text])
    assert {row.label for row in user.answers[:3]} == {*topics}
    assert user.lately() == [True] * 20


def test_a_workbook_keeps_its_cells_and_its_own_label_column():
    book = openpyxl.Workbook()
    for row in [
        ["内容", "类别", "长度"],
        ["好吃", 1, "=LEN(A2)"],
        ["难吃", None, "=LEN(A3)"],
        [None, None, 0],
    ]:
        book.active.append(row)
    book.save("in.xlsx")
    user = sitting("in.xlsx", "out.xlsx")
    user.answer("0")
    assert user.question is None
    rows = [*openpyxl.load_workbook("out.xlsx").active.values]
    assert rows[1:] == [("好吃", 1, "=LEN(A2)"), ("难吃", 0, "=LEN(A3)"), (None, None, 0)]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("t.csv", "十二月\n编号,内容\n1,恭喜中奖了\n2,明天开会吧\n3,中奖请点击\n".encode("gbk")),
        ("t.txt", b"win cash, now\nlunch at noon\nsee you soon\n"),
        ("t.tsv", b"spam\twin cash\n\tlunch at noon\n\tsee you\n\tsee you soon\nspam\twin it all\n"),
        ("t.jsonl", b"".join(b'{"text": "row %d"}\n' % n for n in range(2000))),
        ("t.csv", b"text,textnb_label,textnb_probability\nwin,x,0.9\nlunch,x,0.6\nnoon,y,0.5\n"),
    ],
    ids=["title row", "lines", "no header", "long", "classified"],
)
def test_train_takes_the_output_as_it_is_and_labelling_goes_on_in_it(name, content):
    Path(name).write_bytes(content)
    for label in ("one", "two"):
        user = sitting(name, f"out-{name}")
        user.answer(label)
    run("train", f"out-{name}")
    assert facts("info")["documents"] | {"spam": 2} == {"one": 1, "two": 1, "spam": 2}


def test_an_answer_that_is_refused_changes_nothing():
    Path("in.csv").write_bytes(
        "内容,类别\n恭喜您中奖了,spam\n明天上午开会,ham\n中奖请点击这里,\n".encode("gbk")
    )
    user = sitting("in.csv", "out.csv")
    for label, cause in [("spam,ham", "several labels"), ("x" * 300, "characters long")]:
        with pytest.raises(CorpusError, match=cause):
            user.answer(label)
    assert user.answer(" SPAM ") == "spam"
    Path("out.csv").write_text("edited by hand")
    with pytest.raises(CorpusError, match="another program"):
        user.undo()
    assert (len(user.answers), user.question, Path("out.csv").read_text()) == (1, None, "edited by hand")


def test_no_file_or_column_is_overwritten_by_a_guess():
    Path("in.csv").write_text("text,label,class\nwin,a,b\nlunch,,\n")
    Path("other.csv").write_text("text,label\nelse,a\n")
    with pytest.raises(CorpusError, match="could be 'label' or 'class'"):
        sitting("in.csv", "out.csv")
    with pytest.raises(CorpusError, match="other rows"):
        sitting("in.csv", "other.csv", label_column="label")
    with pytest.raises(CorpusError, match="in use"):
        sitting("in.csv", "out.csv", field_columns=("label", "class"))
    sitting("in.csv", "out.csv", label_column="mine").answer("c")
    assert Path("out.csv").read_text().replace(",c\n", ",\n") == "text,label,class,mine\nwin,a,b,\nlunch,,,\n"


def test_a_long_table_is_asked_a_share_at_a_time(monkeypatch):
    monkeypatch.setattr("textnb.labelling.sitting._POOL_ROWS", 2)
    Path("in.csv").write_text("text\n" + "\n".join([*ROWS, ROWS[0]]))
    user, asked = sitting("in.csv", "out.csv"), []
    while user.question:
        asked.append(user.question.document.id)
        user.skip()
    assert sorted(asked) == [f"in.csv:{n}" for n in range(2, 8)]
    assert not Path("out.csv").exists()


def test_a_row_is_shown_with_its_other_columns(terminal):
    rows = "date,text,amount,payee,note,textnb_label\n2025-03-01,card payment,-12.50,Ann\x1b[8m,,\n"
    Path("in.csv").write_text(rows)
    shown = terminal("in.csv", "-o", "out.csv", "--field-column", "amount").next_row("")[1]
    assert "\namount: -12.50\ndate: 2025-03-01\npayee: Ann\\x1b[8m\ncard payment" in shown


def test_labels_inside_records_are_not_written_over():
    Path("in.jsonl").write_text('{"text": "hi", "label": "greet", "answer": "reject"}\n')
    with pytest.raises(CorpusError, match="Name a new column"):
        sitting("in.jsonl", "out.jsonl")
    sitting("in.jsonl", "out.jsonl", label_column="mine").answer("bye")
    assert '"answer": "reject", "mine": "bye"' in Path("out.jsonl").read_text()


def test_with_names_the_first_row_has_a_guess_and_the_end_an_accuracy(terminal):
    Path("few.csv").write_text("\n".join(["text", *ROWS[:4]]))
    screen = terminal("few.csv", "-o", "out.csv", "--names", "cash，lunch")
    assert re.search(r"1  cash.*2  lunch|2  lunch.*1  cash", screen.next_row("")[1], re.DOTALL)
    assert "guessed 4 of 4 random rows" in screen.press("\r" * 5, "95% interval")
