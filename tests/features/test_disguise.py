import zlib
from importlib.resources import files

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import records, run, starter

from textnb import Classifier
from textnb.core.document import Document
from textnb.features import disguise
from textnb.features.disguise import undisguise
from textnb.features.normalize import normalize
from textnb.features.versions import LATEST, VERSIONS
from textnb.features.words import Tokenizer
from textnb.model.settings import Settings


def keys(text, version=LATEST.number):
    return {*Settings().featurizer(version=VERSIONS[version]).batch([Document(text)]).keys.tolist()}


@pytest.mark.parametrize(
    ("disguised", "plain"),
    [
        ("сlаim yоur frее рrizе", "claim your free prize"),
        ("Ρrize wοn, get а саr", "prize won, get a car"),
        ("加ѕех群", "加sex群"),
        ("ᴄʟᴀɪᴍ ʏᴏᴜʀ ᴘʀɪᴢᴇ", "claim your prize"),
        ("🅵🆁🅴🅴 🄲🄰🅂🄷 ⓝⓞⓦ 🅦🅘🅝 ⒝⒤⒢", "free cash now win big"),
        ("f̶r̶e̶e̶ c̲a̲s̲h̲", "free cash"),
        ("f\u0300\u0301\u0302\u0303ree", "free"),
        ("f r e e  £ 1 0 0  t o  y o u", "free £100 to you"),
        (" ".join("win £5 now!"), "win £5 now!"),
        ("c.a.l.l n.o.w t.o w.i.n", "call now to win"),
        (
            "A long and otherwise ordinary note on the U.S. price of v-i-a-g-r-a",
            "a long and otherwise ordinary note on the u.s. price of viagra",
        ),
        ("本公司代*开*发*票", "本公司代开发票"),
        ("*".join("满100减20，快来抢购"), "满100减20，快来抢购"),
        ("代★开#发~票", "代开发票"),
        ("代 开 各 类 发 票", "代开各类发票"),
        ("fr ee pri ze", "free prize"),
        (
            "Con gra tula tions, yo u ha ve wo n a ca sh rew ard!",
            "congratulations, you have won a cash reward!",
        ),
        ("the lim ited fr ee off er is a live show", "the limited free offer is a live show"),
        ("快来 cl aim pri ze 吧", "快来 claim prize 吧"),
        ("T A X I N V O I C E", "tax invoice"),
        ("A c m e H o l d i n g s", "acme holdings"),
        ("c a r p e t", "carpet"),
        (
            "Please pay by the end of next month, or call our office.\nT O T A L  D U E",
            "Please pay by the end of next month, or call our office. total due",
        ),
        ("fr🅴🅴", "free"),
        ("w🅸n", "win"),
        ("ᴄаꜱｈ", "cash"),
        ("ǫᴜɪᴄᴋ", "quick"),
        ("ｆｒее", "free"),
    ],
)
def test_a_disguise_leaves_the_plain_features_and_one_more(disguised, plain):
    assert keys(disguised) > keys(plain)
    assert len(keys(disguised) - keys(plain)) == 1


@pytest.mark.parametrize(
    "text",
    [
        "Привет, как дела? Сор и роса",
        "ок, нет",
        "Купил iPhone, а он не работает",
        "Вiн не знає, що це таке",
        "Καλημέρα, το iPad είναι εδώ",
        "TNFα and 5μm, the angle α",
        "naïve café créée, ışık, Tiếng Việt",
        "cafe\u0301 Tie\u0302\u0301ng",
        "the U.S.A., e.g. at 9 a.m., version 1.2.3.4",
        "u r a star x x x x",
        "choose a b c d or e",
        "I'm a b student 🇨🇳🇺🇸🇫🇷 🅰️",
        "金、木、水、火，上/中/下，好！好！好！",
        "我 也 是 在 北京 上学 的 学生",
        "have a nice day, I want to go to a live show in a bit",
        "im at ur place, wat time u back",
        "wo men ma de hen hao, ta men ye li ke lai le",
        "no se si me da la ga na de ir a ver te",
        "je ne sa is pas si tu es la, on y va",
        "er ist an der See, wo es so still ist",
        "I was typing fast and wrote fr ee and pri ze by mistake in the long note that I sent to my boss",
        "type🅰️ blood, 𝑥th, ＦＲＥＥ, 1ˢᵗ",
        "/bɪgɪn/",
        "购物清单\n苹果\n香蕉\n大\n米",
        "关于调整办公时间的通知\n道路施工期间各部门的上班时间推迟半小时，下班时间不变。",
        "a<b and c>d <me@example.com>",
    ],
)
def test_ordinary_text_has_the_keys_of_version_1(text):
    assert keys(text) == keys(text, 1)


@pytest.mark.parametrize(
    ("typeset", "plain"),
    [
        ("⻓期人⺠币⻋险的⻛险，请看⾸⻚", "长期人民币车险的风险，请看首页"),
        (
            "本公司长期提供各类增值税专用发\n票以及相关的代理服务，欢迎咨\r\n询",
            "本公司长期提供各类增值税专用发票以及相关的代理服务，欢迎咨询",
        ),
        ("本合同的全部款项均应使用⼈\n⺠币支付", "本合同的全部款项均应使用人民币支付"),
        (
            "发 票 号 码 123\n姓  名：张三\n以上内容已经核对无误",
            "发票号码 123\n姓名：张三\n以上内容已经核对无误",
        ),
    ],
)
def test_typesetting_changes_no_feature_of_a_new_model(typeset, plain):
    assert keys(typeset) == keys(plain) != keys(typeset, 2)


def test_version_2_leaves_broken_words_alone():
    assert keys("fr ee pri ze", 2) == keys("fr ee pri ze", 1)


@given(st.text(st.sampled_from("ab .*发票\n⻓сοᴀ\u0336\u0301]^\\-🅵🏾")) | st.text())
def test_any_text_can_be_undisguised_and_grows_little(text):
    assert len(undisguise(text)[0]) <= 3 * len(text)
    assert len(LATEST.undisguise(text, True)[0]) <= 3 * len(text)


@given(st.text(st.sampled_from("aZ  .-'é1@["), max_size=40), st.sampled_from(["", "long words " * 100]))
def test_spaced_letters_are_found_alike_in_short_and_long_texts(text, prose):
    for whole in (text + prose, prose + text, text + prose + text):
        expected = [run.span() for run in disguise._SPLIT_LETTERS.finditer(whole)]
        assert [run.span() for run in disguise._split_words(whole)] == expected


SCRAPS = [
    "f",
    "r e",
    "x.y.z.w",
    " ",
    "word",
    "ᴀ ʙ ",
    "é",
    "FR ee ",
    "pri ze\n",
    "ca ｓｈ ",
    "\xa0",
    "<@1234567>",
]


@given(st.lists(st.lists(st.sampled_from(SCRAPS)), max_size=5))
def test_a_text_is_undisguised_alike_alone_and_among_many(drafts):
    featurizer = Settings().featurizer()
    documents = [Document("".join(draft), (("note", "".join(draft[::-1])),)) for draft in drafts] * 16
    together = [*featurizer.pieces(documents)]
    for number, document in enumerate(documents[: len(drafts)]):
        alone = [piece._replace(document=number) for piece in featurizer.pieces([document])]
        assert [piece for piece in together if piece.document == number] == alone


def test_the_starter_set_sees_through_disguise_and_chat_codes():
    clf = Classifier().fit(*starter("spam"))
    texts = [
        "claim your free prize",
        "сlаim yоur frее рrizе",
        "ᴄʟᴀɪᴍ ʏᴏᴜʀ ғʀᴇᴇ ᴘʀɪᴢᴇ",
        "cla im yo ur fr ee pri ze",
    ]
    assert [*clf.predict(texts)] == ["spam"] * 4
    code = "[CQ:image,file=ab12cd34ef.image,url=https://img.example.com/new/1234567/0?term=2]"
    assert clf.classify(f"{code} 哈哈哈").label == "ham"
    assert keys(code) == keys("[CQ:image,file=other]") != keys("[CQ:at,qq=1]")
    assert keys("<@123456789> <:wave:987654321>") == keys("<@!555555555> <:wave:111111111>")


def test_the_word_list_is_the_one_that_stored_models_were_trained_with():
    words = files("textnb.features").joinpath("english.txt").read_text("ascii").split()
    assert zlib.crc32(" ".join(words).encode()) == 670941491


def test_a_skin_tone_does_not_decide():
    clf = Classifier().fit(["👍", "yes please", "👎", "no thanks", "🖐🏾"], ["yes", "yes", "no", "no", "hi"])
    assert [*clf.predict(["👍🏾", "👎🏾"])] == ["yes", "no"]


def test_tokenize_and_explain_show_what_was_read(here):
    assert records("tokenize", "--text", "f r e e")[0]["words"] == ["free", "disguise:spacing"]
    run("learn", "spam", "--text", "c.a.s.h"), run("learn", "ham", "--text", "lunch")
    assert {"cash", "disguise:spacing"} <= dict(records("explain", "--text", "c a s h")[0]["evidence"]).keys()
    assert records("tokenize", "--tokenizer", "whitespace", "--text", "f r e e")[0]["words"] == [*"free"]


def test_a_textbook_model_undoes_nothing():
    clf = Classifier.textbook().fit(["free", "f r"], ["word", "letters"])
    assert clf.classify("f r e e").label == "letters"


def test_endless_marks_ligatures_and_runs_are_bounded():
    assert normalize("a" + "\u0301" * 300 + "\u0316" * 300 + " end").endswith(" end")
    assert len(normalize("\ufdfa" * 100_000 + "end")) < 40_000
    assert "".join(Tokenizer().words("的" * 5000 + "，发票")) == "的" * 5000 + ",发票"


def test_colour_codes_of_a_terminal_spoil_no_word():
    assert VERSIONS[3].undisguise("\x1b[1;32msee you\x1b[0m\x1b[K", False) == ("see you", [])
