"""Undoing the ways in which spam is written so that people can read it and filters cannot.

Ordinary text must come through untouched, so each step acts only on a clear sign of its disguise.
"""

import re
import string
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from itertools import islice

import numpy as np

from textnb.core.patterns import regex
from textnb.features.normalize import condensed

# The field whose words name the disguises of a document.
DISGUISE = "disguise"

# Each Latin letter, and the letters of other alphabets that Unicode's confusables.txt gives for it or for
# its small capital, with a few more that spam uses. Keys depend on them, so they are fixed here.
_CONFUSABLES = (
    "aΑαАаᎪᗅꓮꭺ bΒВЬвᏏᏴᏼᑲᖯᗷꓐ cϲϹСсᏟⲤⲥꓚꮯ dԁᎠᏧᑯᗞᗪꓒꓓꭰ eΕЕеҽᎬꓰꭼεє fϜքᖴꓝғ gԌԍցᏀᏳᏻꓖꮐ "
    "hΗНнһհᎻᏂᕼⲎꓧꮋ iΙιІіӏᎥιⲒꓲꙇꭵ jͿϳЈјᎫᒍꓙꭻ kΚκϰКкᏦⲔⲕꓗꮶ lӀᏞᒪⳐⳑꓡꮮ mΜϺМᎷᗰⲘꓟм nΝηոռⲚꓠ "
    "oΟοσОоՕօⲞⲟꓳ pΡρϱРрᏢᑭᴩⲢⲣꓑꮲ qԛգզ rгᎡᏒᖇᴦⲅꓣꭱꮁꮢ sЅѕՏᏕᏚꓢꮪ tΤτТтᎢⲦꓔꭲ uυՍսᑌꓴ vνѴѵᏙᐯꓦꮩ "
    "wѡԜԝաᎳᏔꓪꮃω xΧХхᕁᕽⲬꓫχ yΥγϒУуҮүᎩᎽⲨꓬ zΖᏃꓜꮓ "
)
LOOKALIKES = {ord(other): group[0] for group in _CONFUSABLES.split() for other in group[1:]}
_LOOKALIKE = f"[{''.join(map(chr, LOOKALIKES))}]"
# Among Han characters, a word of just these Cyrillic letters is Latin in disguise.
_TWINS = "асеіјорѕхАСЕІЈОРЅХ"
_ALPHABETIC_WORD = regex("[A-Za-z\u00c0-\u1fff\u200b-\u200d\u2c00-\u2dff\ua4d0-\uabff]++")
# As in "5μm" or "TNFα".
_WITH_GREEK_SYMBOL = regex("[α-ω][A-Za-z]+|[A-Za-z]+[α-ω]")

SMALL_CAPITALS = dict(zip("ᴀʙᴄᴅᴇꜰɢʜɪᴊᴋʟᴍɴᴏᴘꞯʀꜱᴛᴜᴠᴡʏᴢ", string.ascii_lowercase.replace("x", ""), strict=True))
# Where the alphabets in brackets, in black circles and in black squares start, and the letters of flags.
_ENCLOSED = (0x249C, 0x1F110, 0x1F150, 0x1F170, 0x1F1E6)
PLAIN_LETTERS = str.maketrans(SMALL_CAPITALS) | {
    start + n: letter for start in _ENCLOSED for n, letter in enumerate(string.ascii_lowercase)
}
_FLAG_LETTER = "[\U0001f1e6-\U0001f1ff]"
_STYLED = regex(
    f"[{''.join(SMALL_CAPITALS)}\u249c-\u24e9\U0001d400-\U0001d6a3\U0001f110-\U0001f189]\ufe0f?"
    f"|(?<!{_FLAG_LETTER}){_FLAG_LETTER}(?!{_FLAG_LETTER})"
)

# Lines through, over, under and around a character.
_OVERLAY = regex("[\u0305\u0332-\u0338\u033f\u035c-\u0362\u0488\u0489\u20d2\u20d3\u20dd-\u20e2\u20e4-\u20eb]")
_MARK = "[\u0300-\u036f]"
# No language stacks so many marks, or puts the same one on so many letters in a row.
_DECORATED = regex(rf"({_MARK})(?:{_MARK}{{3}}|(?:\w\1){{3}})")
_SKIN_TONE = regex("[\U0001f3fb-\U0001f3ff]")
# What any of the steps for characters beyond ASCII acts on. Most Chinese has none of it.
_UNUSUAL = regex("[\u0250-\u2000\u20d0-\u20ff\u249c-\u24e9\u2c80-\u2cff\ua4d0-\uabff\U0001d400-\U0001f3ff]")

HAN = "[\u4e00-\u9fff]"
ANY_HAN = regex(HAN)
# Not what ordinary sentences have between characters: stops, commas, quotes and brackets.
_SYMBOL = r"(?:[^\w\s，。、！？；：,!?;:…“”‘’\"'（）()《》〈〉【】「」『』\[\]]|_)"
_SPLIT_HAN = regex(rf"{HAN}(?:{_SYMBOL}{{1,3}}+{HAN}){{2,}}+")
# A pattern that starts with its first character, and only then looks behind, is found many times sooner.
_SPACED_HAN = regex(rf"{HAN}(?<!\w.)(?:([ \u3000]){HAN}(?!\w)){{4}}")
_SEPARATOR = r"[ .\-_*+~^|/\\#=·•\u00a0\u3000]"
_SPLIT_LETTERS = regex(rf"[A-Za-z]({_SEPARATOR})(?<![^\W_]..)(?<!'..)(?:[A-Za-z]\1)+[A-Za-z](?![^\W_]|')")
_LETTER_OR_GAP = bytes(b"a"[0] if bytes([byte]).isalpha() else b" "[0] for byte in range(256))
# In a text so translated: three single letters, and those that follow closely.
_THREE_SINGLES = b" a a a "
_SINGLE_LETTERS = regex(_THREE_SINGLES + rb"(?: {0,20}+a )*+")
# Past this many characters, or texts, arrays find those sooner.
_LONG, MANY = 800, 16
_LOWER_CASE, _A, _LETTERS = (np.array(byte, np.uint8) for byte in (0x20, ord("a"), 26))

_QQ_CODE = regex(r"\[CQ:(\w{1,30})(?:,[^\[\]]*+)?\]")
# Discord's custom emoji, and Discord's and Slack's mentions.
_CHAT_TAG = regex(r"<(?:a?(:\w{1,40}:)\d{6,}|([@#])[!&]?[0-9A-Z]{6,})>")


def may_be_spaced(texts: Sequence[str]) -> list[bool]:
    """False for texts with no three single letters in a row. One search of all beats one of each."""
    if len(texts) < MANY:
        return [True] * len(texts)
    data = b" ".join([b"", *(text.encode("ascii", "replace") for text in texts), b""])
    places = np.frombuffer(_three_singles(data), np.bool_).nonzero()[0]
    owners = np.cumsum([len(text) + 1 for text in texts]).searchsorted(places, side="right")
    return [count > 0 for count in np.bincount(owners, minlength=len(texts)).tolist()]


def undisguise(text: str, spaced: int = True) -> tuple[str, list[str]]:
    """The text as its reader takes it, and the kinds of disguise undone. `spaced` is by `may_be_spaced`."""
    given = text
    # One character is found many times sooner than several are.
    if "[" in text and "[CQ:" in text:
        text = _QQ_CODE.sub(r" cq\1 ", text)
    if "<" in text:
        text = _CHAT_TAG.sub(lambda tag: f" {tag[1] or tag[2]} ", text)
    kinds = []
    if not text.isascii():
        rare = condensed(text)
        steps: list[tuple[str, Callable[[str], str]]] = (
            [("spacing", _join_han)] if ANY_HAN.search(rare) else []
        )
        if _UNUSUAL.search(rare):
            text = _SKIN_TONE.sub("", text)
            steps[:0] = [("marks", _drop_marks), ("styled", _plain_letters), ("lookalikes", _fold_lookalikes)]
        for kind, step in steps:
            if (plain := step(text)) != text:
                text = plain
                kinds.append(kind)
    split = _split_words(text) if spaced or text is not given else []
    if split and (plain := _join_letters(text, split)) != text:
        return plain, [*kinds, "spacing"]
    return text, kinds


def _drop_marks(text: str) -> str:
    text = _OVERLAY.sub("", text)
    return re.sub(_MARK, "", text) if _DECORATED.search(text) else text


def _plain_letters(text: str) -> str:
    """One or two such letters are symbols, as for a blood group or a variable."""
    if sum(1 for _ in islice(_STYLED.finditer(text), 3)) < 3:
        return text
    return _STYLED.sub(
        lambda styled: unicodedata.normalize("NFKC", styled[0][0].translate(PLAIN_LETTERS)), text
    )


def _fold_lookalikes(text: str) -> str:
    """Only in a text with words of mixed alphabets, and more of those than words of another language."""
    if not (re.search(_LOOKALIKE, text) and re.search(f"[A-Za-z]|{HAN}", text)):
        return text
    chinese = ANY_HAN.search(text) is not None
    folded: dict[str, str] = {}
    mixed = foreign = 0
    for word in {*_ALPHABETIC_WORD.findall(text)}:
        latin = word.translate(LOOKALIKES)
        if re.search("[\u0370-\u1dff]", latin):
            foreign += 1
        elif latin != word:
            folded[word] = latin
            if re.search("[A-Za-z]", word):
                mixed += not _WITH_GREEK_SYMBOL.fullmatch(word)
            else:
                mixed += chinese and len(word) > 1 and not word.strip(_TWINS)
    if mixed <= foreign:
        return text
    # Beside a real foreign word, one that only looks Latin, such as the Russian "сор", is real too.
    if foreign:
        folded = {word: latin for word, latin in folded.items() if re.search("[A-Za-z]", word)}
    return _ALPHABETIC_WORD.sub(lambda word: folded.get(word[0], word[0]), text)


def _join_han(text: str) -> str:
    symbols: Counter[str] = Counter()
    for run in _SPLIT_HAN.findall(text):
        gaps = re.split(HAN, run)[1:-1]
        # Three characters are often a list, as in 上/中/下.
        if len(gaps) > 2 or (gaps[0] == gaps[1] and gaps[0] not in "/-·~～—＋+"):
            symbols.update("".join(gaps))
    if symbols:
        used = f"[{re.escape(''.join(symbols))}]"
        text = _join_singles(text, symbols.most_common(1)[0][0])
        text = re.sub(rf"(?<={HAN}){used}++|(?<!{used}){used}++(?={HAN})", "", text)
    # Text that is already cut into words has runs of single characters too, but few.
    if (spaced := _SPACED_HAN.search(text)) and 3 * len(re.findall(HAN * 2, text)) < text.count(spaced[1]):
        text = _join_singles(text, spaced[1])
    return text


def _join_letters(text: str, split: list[re.Match[str]]) -> str:
    runs: dict[str, list[re.Match[str]]] = defaultdict(list)
    for run in split:
        # Kisses and the items of a list are no words.
        if len({*(word := run[0][::2].lower())}) > 2 and word not in string.ascii_lowercase:
            runs[run[1]].append(run)
    for separator, found in runs.items():
        # One run of three is as likely "U.S.A" or "u r a".
        if len(found[0][0]) + len(found) > 6 and 4 * sum(len(run[0]) for run in found) > len(text):
            return _join_singles(text, separator)
    long = {run[0] for found in runs.values() for run in found if len(run[0]) > 5}
    pieces: list[str] = []
    done = 0
    for run in split:
        if run[0] in long:
            pieces += text[done : run.start()], run[0][::2]
            done = run.end()
    return "".join([*pieces, text[done:]])


def _split_words(text: str) -> list[re.Match[str]]:
    """What _SPLIT_LETTERS.finditer gives, many times sooner."""
    data, start = b" %s " % text.encode("ascii", "replace"), 0
    if len(data) > _LONG:
        threes = _three_singles(data)
        if (start := threes.find(1)) < 0:
            return []
        data = data[start : threes.rfind(1) + len(_THREE_SINGLES)]
    shape = data.translate(_LETTER_OR_GAP)
    if shape.rfind(_THREE_SINGLES) < 0:
        return []
    return [
        run
        for singles in _SINGLE_LETTERS.finditer(shape)
        for run in _SPLIT_LETTERS.finditer(text, start + singles.start(), start + singles.end() - 1)
    ]


def _three_singles(data: bytes) -> bytes:
    """For each place, 1 if it is the gap before three single letters in a row."""
    letter = (np.frombuffer(data, np.uint8) | _LOWER_CASE) - _A < _LETTERS
    single = letter[1:-1] > (letter[:-2] | letter[2:])
    return (single[:-4] & single[2:-2] & single[4:]).tobytes()


def _join_singles(text: str, separator: str) -> str:
    """Join the single characters that this separator parts, once a text is known to be written so."""
    if text[1::2].count(separator) == len(text) // 2:
        return text[::2]
    mark = re.escape(separator)
    runs = rf"(?<![^\W_])[^\s{mark}](?:{mark}[^\s{mark}](?![^\W_]))++"
    return re.sub(runs, lambda run: run[0][::2], text)
