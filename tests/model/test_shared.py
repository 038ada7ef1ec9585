import pickle
import shutil
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import assert_same_model, facts, run, starter, texts

from textnb import Classifier, TextnbError
from textnb.model import shared

steps = st.tuples(
    st.sampled_from(["learn", "forget", "partial_fit", "save"]), st.booleans(), texts, st.sampled_from("abc")
)


@settings(max_examples=25)
@given(st.lists(steps, max_size=15), st.sampled_from(["weighted", "bernoulli"]))
def test_two_handles_on_a_file_behave_as_one_model_in_memory(tmp_path_factory, story, variant):
    path, memory = tmp_path_factory.mktemp("live") / "m", Classifier(variant)
    with Classifier.open(path, variant=variant) as first, Classifier.open(path) as second:
        for verb, by_first, text, label in story:
            live = first if by_first else second
            if verb == "save":
                live.save(path)
            elif verb == "partial_fit":
                live.partial_fit([text] * 2, [label] * 2), memory.partial_fit([text] * 2, [label] * 2)
            else:
                arguments = (text, label) if verb == "learn" else (text,)
                assert getattr(live, verb)(*arguments) == getattr(memory, verb)(*arguments)
        for copy in (first, second, Classifier.load(path)):
            assert_same_model(copy, memory)


def test_four_processes_count_exactly_beside_a_reader(tmp_path):
    code = """
import sys, textnb.model.shared
textnb.model.shared._SMALLEST_JOURNAL = 5000
with textnb.Classifier.open(sys.argv[1]) as live:
    for n in range(50):
        assert live.learn(f"message {n} from worker{sys.argv[2]}", "ab"[n % 2]) == "new"
"""
    with ExitStack() as stack:
        workers = [
            stack.enter_context(subprocess.Popen([sys.executable, "-c", code, tmp_path / "m", str(n)]))
            for n in range(4)
        ]
        reader = stack.enter_context(Classifier.open(tmp_path / "m"))
        while any(worker.poll() is None for worker in workers):
            assert 0 <= reader.classify("message").probability <= 1
        assert [worker.returncode for worker in workers] == [0] * 4
        assert reader.classify("message 49 from worker3").taught
    assert facts("info", "-m", tmp_path / "m")["documents"] == {"a": 100, "b": 100}


def test_threads_share_a_handle(tmp_path):
    with Classifier.open(tmp_path / "m") as live, ThreadPoolExecutor(4) as pool:
        outcomes = [*pool.map(lambda n: live.learn(f"text {n // 2}", "a"), range(40))]
    assert sorted(outcomes) == ["known"] * 20 + ["new"] * 20


def stored(path, query):
    with closing(sqlite3.connect(path)) as db:
        return db.execute(query).fetchone()[0]


def test_a_lesson_goes_to_the_journal_until_that_grows(tmp_path, monkeypatch):
    path, memory = tmp_path / "m", Classifier().fit(*starter("spam"))
    memory.save(path)
    generation = stored(path, "SELECT generation FROM head")
    monkeypatch.setattr(shared, "_SMALLEST_JOURNAL", 0)
    with Classifier.open(path) as live:
        for text in ("a short one", " ".join(f"word{n}" for n in range(3000))):
            assert stored(path, "SELECT generation FROM head") == generation
            live.learn(text, "ham"), memory.learn(text, "ham")
    assert stored(path, "SELECT count(*) FROM journal") == 0
    assert_same_model(Classifier.load(path), memory)


def test_reading_and_repeating_leave_the_file_as_it_is(tmp_path):
    with Classifier.open(tmp_path / "m") as live:
        live.learn("win", "a")
    before = (tmp_path / "m").read_bytes()
    with Classifier.open(tmp_path / "m") as live:
        assert (live.learn("win", "a"), live.forget("lunch"), live.classify("win").label) == (
            "known",
            False,
            "a",
        )
    assert (tmp_path / "m").read_bytes() == before


def test_what_is_forgotten_leaves_no_trace_in_the_file(tmp_path):
    with Classifier.open(tmp_path / "m") as live:
        live.learn("lunch", "ham")
        live.learn("my password is swordfish", "secrets")
        live.save(tmp_path / "m")
        assert b"swordfish" in (tmp_path / "m").read_bytes()
        live.forget("my password is swordfish")
    assert b"swordfish" not in (tmp_path / "m").read_bytes()
    assert b"secrets" not in (tmp_path / "m").read_bytes()


def test_a_handle_follows_a_model_that_is_replaced(tmp_path):
    with Classifier.open(tmp_path / "m") as live:
        live.learn("win", "a")
        Classifier.textbook().fit(["x", "y"], ["b", "c"]).save(tmp_path / "m")
        assert list(live.classes_) == ["b", "c"]
        Classifier().fit(["x", "y"], ["d", "e"]).save(tmp_path / "other")
        shutil.move(tmp_path / "other", tmp_path / "m")
        live.learn("z", "f")
    assert list(Classifier.load(tmp_path / "m").classes_) == ["d", "e", "f"]


def test_fit_and_prune_reach_the_file(tmp_path):
    with Classifier.open(tmp_path / "m") as live:
        live.fit(*starter("spam")).prune()
    assert_same_model(Classifier.load(tmp_path / "m"), Classifier().fit(*starter("spam")).prune())


def test_settings_must_agree_with_an_old_file(tmp_path):
    Classifier.open(tmp_path / "m", alpha=2, stop_words=["b", "a"]).close()
    Classifier.open(tmp_path / "m", alpha=2.0, stop_words={"a", "b"}, variant="weighted").close()
    for setting in (
        {"alpha": 1},
        {"stop_words": ()},
        {"tokenizer": "whitespace"},
        {"tokenizer": list},
        {"mail": True},
    ):
        with pytest.raises(TextnbError, match=next(iter(setting))):
            Classifier.open(tmp_path / "m", **setting)


def test_a_pickled_handle_opens_the_same_file(tmp_path):
    with Classifier.open(tmp_path / "m") as live, pickle.loads(pickle.dumps(live)) as twin:
        twin.learn("win", "a")
        assert live.classify("win").taught


def test_the_journal_does_not_hold_the_words_in_order(tmp_path):
    words = "dear bob my pin is 4711 and i am leaving alice".split()  # noqa: SIM905
    with Classifier.open(tmp_path / "m") as live:
        live.learn(" ".join(words), "a")
    assert b"alice" in (tmp_path / "m").read_bytes()
    assert b"\xff".join(map(str.encode, words[:4])) not in (tmp_path / "m").read_bytes()


@pytest.mark.parametrize("put", [shutil.move, shutil.copy])
def test_a_copy_with_other_lessons_is_not_taken_for_a_continuation(tmp_path, put):
    with Classifier.open(tmp_path / "m") as live:
        shutil.copy(tmp_path / "m", tmp_path / "backup")
        live.learn("bad", "bad")
        with Classifier.open(tmp_path / "backup") as other:
            other.learn("one", "one"), other.learn("two", "two")
        put(tmp_path / "backup", tmp_path / "m")
        live.learn("three", "three")
        assert (
            list(live.classes_) == list(Classifier.load(tmp_path / "m").classes_) == ["one", "three", "two"]
        )


def test_a_large_lesson_goes_straight_into_the_arrays(tmp_path):
    text = " ".join(f"w{n}" for n in range(40_000))
    with Classifier.open(tmp_path / "m", variant="bernoulli") as live:
        live.learn("win", "a"), live.classify("win"), live.learn(text, "b")
        assert stored(tmp_path / "m", "SELECT count(*) FROM journal") == 0
        assert_same_model(
            live, Classifier("bernoulli", tune=False, char_ngrams=True).fit(["win", text], ["a", "b"])
        )
        assert live.forget(text)
        assert_same_model(live, Classifier("bernoulli", tune=False).fit(["win"], ["a"]))


def test_a_tokenizers_own_error_is_not_blamed_on_the_file(tmp_path):
    def tokenizer(_):
        raise FileNotFoundError("dictionary")

    with Classifier.open(tmp_path / "m", tokenizer=tokenizer) as live, pytest.raises(FileNotFoundError):
        live.learn("win", "a")


def test_fit_and_prune_never_empty_a_model(tmp_path):
    with Classifier.open(tmp_path / "m") as live:
        texts, labels = iter(["win", "lunch"]), iter("ab")
        live.fit(texts, labels)
        with pytest.raises(TextnbError, match="used up"):
            live.fit(texts, labels)
        with pytest.raises(TextnbError, match="none would be left"):
            live.prune(1000)
    assert Classifier.load(tmp_path / "m").classify("win").label == "a"


def test_forgotten_words_are_gone_when_forget_returns(tmp_path):
    with Classifier.open(tmp_path / "m") as live:
        live.fit(["lunch", "trained on swordfish"], ["a", "b"]).learn("taught marlin", "c")
        assert live.forget("trained on swordfish")
        assert live.forget("taught marlin")
        stored = b"".join(path.read_bytes() for path in tmp_path.iterdir())
    assert [word in stored for word in (b"lunch", b"swordfish", b"marlin")] == [True, False, False]


def test_a_failed_first_lesson_leaves_no_model(here):
    run("learn", "spam", "missing.txt", code=1)
    run("learn", "spam", "missing.txt", "--encoding", "nonsense", code=1)
    assert [*here.iterdir()] == []
