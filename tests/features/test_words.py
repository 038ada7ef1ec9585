import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import python, text_set

from textnb.features.chinese import python_cutter, rust_cutter
from textnb.features.normalize import HAN_RUN, _folded, _simplifier, locate, normalize
from textnb.features.words import Tokenizer

words = Tokenizer().words


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Hello, World!", "hello , world !"),
        ("привет café", "привет café"),
        ("cafe\u0301 Straße", "café strasse"),
        ("नमस्ते दुनिया", "नमस्ते दुनिया"),
        ("ＦＲＥＥ发票", "free 发票"),
        ("vi\u200bag\u00adra\ufeff", "viagra"),
        ("我不喜欢", "我 不 喜欢"),
        ("恭喜您中奖了,click here", "恭喜 您 中奖 了 , click here"),
        ("it’s ok😀😀", "it ' s ok 😀 😀"),
        ("a\x00b\ud800c", "a b c"),
        (" \n\t", ""),
    ],
)
def test_words(text, expected):
    assert words(text) == expected.split()


@given(st.lists(st.text(max_size=5) | st.sampled_from(["好", "\u0301", "ＡΣ，"])).map("".join))
def test_folding_between_han_runs_equals_folding_the_whole(text):
    assert normalize(f"好{text}") == _simplifier()(_folded(f"好{text}"))


_AMONG_PROSE = ["Plain Words? " * 20, "\u0301", "J\u030c", "=\u0338", "\xa0", "\x01", "㈱", "發", "\ud800"]


@given(st.lists(st.text(max_size=3) | st.sampled_from(_AMONG_PROSE)).map("".join))
def test_folding_only_what_is_beyond_ascii_equals_folding_the_whole(text):
    text = f"{_AMONG_PROSE[0]}é{text}"
    assert normalize(text) == _simplifier()(_folded(text))


def test_chinese_is_cut_however_much_english_comes_first():
    assert words("word " * 100 + "代開發票")[100:] == words("代开发票") != ["代开发票"]


def test_rjieba_builds_no_shared_segmenter_for_us_and_still_serves_the_host():
    pytest.importorskip("rjieba")
    code = """
import sys
from textnb.features.words import Tokenizer
ours = Tokenizer().words("我们代开发票")
print("rjieba" in sys.modules)
import rjieba
print(rjieba.cut("我们代开发票") == ours)
"""
    assert python(code) == "False\nTrue\n"


def test_traditional_reads_as_simplified():
    assert words("代開發票") == words("代开发票")


@given(st.text(st.characters(max_codepoint=127)))
def test_ascii_splits_as_a_regular_expression_would(text):
    assert words(text) == re.findall(r"[a-z0-9]+|[!-~]", text.lower())


@given(st.text())
def test_whitespace_tokenizer_is_str_split(text):
    assert Tokenizer(str.split).words(text) == text.split()


@given(st.lists(st.text("ab", min_size=1, max_size=40), min_size=1))
def test_words_share_a_hash_only_if_they_are_equal(some):
    hashes = Tokenizer().scan([" ".join(some)]).hashes.tolist()
    assert len({*zip(some, hashes, strict=True)}) == len({*some}) == len({*hashes})


def test_user_words_stay_whole_and_are_normalised():
    tokenizer = Tokenizer(user_words=["歡迎光臨本店 10 n", "T恤", "C++", "arni"])
    assert tokenizer.words("欢迎光临本店买t恤, learning c++") == [
        "欢迎光临本店",
        "买",
        "t恤",
        ",",
        "learning",
        "c++",
    ]
    assert "欢迎光临本店" not in words("欢迎光临本店")


def test_stop_words_are_normalised():
    assert Tokenizer(stop_words=["THE", "們"]).words("The cat 们") == ["cat"]


@pytest.mark.parametrize("dictionary", [(), (("考研英语", None), ("魔兽世界", 5000), ("男篮", 3))])
@pytest.mark.slow
def test_jieba_and_rjieba_give_the_same_words(data, dictionary):
    texts = text_set(data, "news-zh", "train")[0]
    runs = "\n".join(HAN_RUN.findall(" ".join(texts[::4] if dictionary else texts)))
    assert list(rust_cutter(dictionary)(runs)) == list(python_cutter(dictionary)(runs))


def test_english_loads_no_segmenter():
    code = """
import sys, textnb
textnb.Classifier().fit(["café au lait", "tea"], ["a", "b"]).classify("naïve tea")
print({"jieba", "rjieba", "opencc"} & {*sys.modules})
"""
    assert python(code) == "set()\n"


@pytest.mark.slow
def test_plain_jieba_is_silent_and_leaves_no_cache_or_shared_state(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    (tmp_path / "jieba.cache").write_bytes(b"not a cache")
    code = """
import logging, sys
sys.modules["rjieba"] = None
from textnb.features.words import Tokenizer
print(Tokenizer(user_words=["欢迎光临本店"]).words("欢迎光临本店") == ["欢迎光临本店"])
print(sys.modules["jieba"].dt.initialized, logging.getLogger().handlers, logging.getLogger().level)
"""
    assert python(code) == "True\nFalse [] 30\n"
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"not a cache"]


def test_words_are_traced_to_the_text_as_written():
    text = "ＦＲＥＥ 發票, the Straße"
    found = Tokenizer(stop_words=["the"]).words(text)
    assert [text[slice(*span)] for span in locate(text, found)] == ["ＦＲＥＥ", "發票", ",", "Straße"]


def test_listed_words_may_hold_spaces_and_punctuation():
    tokenizer = Tokenizer(
        user_words=["New York", "iphone 15 100 nz", "python nz"], stop_words=["don’t", "e.g."]
    )
    assert tokenizer.words("Don't, e.g. new york iphone 15 python") == [
        ",",
        "new york",
        "iphone 15",
        "python",
    ]


def test_a_file_in_the_current_folder_is_not_taken_for_openccs(tmp_path):
    (tmp_path / "t2s.json").write_text("{}")
    code = "from textnb.features.normalize import normalize; print(normalize('\\u767c') == '\\u53d1')"
    assert python(code, cwd=tmp_path) == "True\n"
