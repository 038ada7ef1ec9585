"""Undoing what typesetting does to Chinese text, as it comes out of a PDF. None of it is a disguise."""

import unicodedata
from itertools import pairwise

from textnb.core.patterns import regex
from textnb.features.disguise import HAN

# Radicals and strokes that fonts draw like a common character, each with that character, as in Unicode's
# EquivalentUnifiedIdeograph.txt. NFKC knows only the Kangxi radicals.
_RADICALS = (
    "⺁厂 ⺂乛 ⺃乚 ⺄乙 ⺅亻 ⺆冂 ⺈刀 ⺉刂 ⺊卜 ⺌小 ⺍小 ⺎兀 ⺏尣 ⺐尢 ⺒巳 ⺓幺 ⺔彑 ⺕彐 ⺖忄 ⺗心 "
    "⺘扌 ⺙攵 ⺛旡 ⺜日 ⺝月 ⺞歺 ⺟母 ⺠民 ⺡氵 ⺢氺 ⺣灬 ⺤爫 ⺥爫 ⺦丬 ⺧牛 ⺨犭 ⺩王 ⺫目 ⺬示 ⺭礻 "
    "⺯糹 ⺰纟 ⺱罓 ⺲罒 ⺴冗 ⺶羊 ⺹耂 ⺺肀 ⺻聿 ⺼肉 ⺾艹 ⺿艹 ⻀艹 ⻁虎 ⻂衤 ⻃覀 ⻄西 ⻅见 ⻆角 ⻈讠 "
    "⻉贝 ⻋车 ⻌辶 ⻍辶 ⻎辶 ⻏邑 ⻐钅 ⻑長 ⻒镸 ⻓长 ⻔门 ⻖阝 ⻗雨 ⻘青 ⻙韦 ⻚页 ⻛风 ⻜飞 ⻝食 ⻟飠 "
    "⻠饣 ⻢马 ⻣骨 ⻤鬼 ⻥鱼 ⻦鸟 ⻧卤 ⻨麦 ⻩黄 ⻪黾 ⻫斉 ⻬齐 ⻭歯 ⻮齿 ⻯竜 ⻰龙 ⻱龜 ⻲亀 ⻳龟 ㇐一 "
    "㇠乙 "
)
_CHARACTERS = {pair[0]: pair[1] for pair in _RADICALS.split()} | {
    radical: unicodedata.normalize("NFKC", radical) for radical in map(chr, range(0x2F00, 0x2FD6))
}
_RADICAL = regex("[\u2e80-\u2fd5\u31d0\u31e0]")

_GAP = "[ \u3000]"
# Three characters or more, or the two of a form's label: 姓 名：. Beside a longer word they are words, in a
# text that is already segmented.
_SPACED = regex(
    rf"{HAN}(?<!{HAN}.)(?<!{HAN}{_GAP}.)"
    rf"(?:(?:{_GAP}{HAN}){{2,}}+(?!{_GAP}?{HAN})|{_GAP}{{1,4}}{HAN}(?=[:：]))"
)
# Each such run holds this, which is found far sooner.
_SPACED_CHARACTER = regex(rf"{_GAP}{HAN}[ \u3000:：]")
_BREAK_BEFORE_HAN = regex(rf"\n(?={HAN})")
_ENDS_IN_HAN = regex(rf"{HAN} ?\r?\Z")
# In columns, of which a Han character takes two. Narrower lines are a list's items or a chat's messages.
_NARROWEST = 16
# A wrapped line is about as wide as the next, or wider. A heading is not.
_FULL = 0.75


def fold_radicals(text: str) -> str:
    return _RADICAL.sub(lambda radical: _CHARACTERS.get(radical[0], radical[0]), text)


def join_spaced_characters(text: str) -> str:
    """Close up a heading or a label that is set wide: 发 票 号 码."""
    if not _SPACED_CHARACTER.search(text):
        return text
    return _SPACED.sub(lambda run: "".join(run[0].split()), text)


def join_wrapped_lines(text: str) -> str:
    """Chinese wraps at any character, so the end of a full line is not the end of a word."""
    if "\n" not in text:
        return text
    blocks = _BREAK_BEFORE_HAN.split(text)
    pieces = []
    for block, following in pairwise(blocks):
        line, next_line = block.rpartition("\n")[2], following.partition("\n")[0]
        wrapped = _ENDS_IN_HAN.search(line[-3:]) and _width(line) >= max(
            _NARROWEST, _FULL * _width(next_line)
        )
        pieces.append(block.rstrip() if wrapped else f"{block}\n")
    return "".join([*pieces, blocks[-1]])


def _width(line: str) -> int:
    return 2 * len(line) - len(line.encode("ascii", "ignore"))
