"""Real encoders, which are downloaded. Those marked `pytorch` are compared with sentence-transformers."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import columns, run, starter

from textnb import Classifier, store
from textnb.core.progress import Progress
from textnb.features import encoder as encoders
from textnb.features.encoder import DEFAULT_ENCODER, VECTOR_SCALE, Encoder
from textnb.features.pretrained import hub, subwords
from textnb.features.pretrained.light import LightEncoder

SMALL = "sentence-transformers/all-MiniLM-L6-v2"
AWKWARD = [
    *("  Hello  World ", "a<mask> b </s>x<s>y [SEP] [mask]", "ＡＢＣ①ﬁ™ é e\u0301 İß", "😀𠀀𠀁 \x00\x07 x"),
    *(
        "\u200b",
        "a\tb\nc\u3000d\xa0e",
        "▁a▁▁b",
        "한국어 ไทย русский",
        "x" * 500,
        "word " * 700,
        "退款到了，" * 90,
    ),
]
NO_NETWORK = """
import os, sys
sys.addaudithook(lambda event, _: event in ("socket.connect", "socket.getaddrinfo") and os._exit(9))
"""


def folder_of(name):
    pytest.importorskip("tokenizers", reason='install the "semantic" extra')
    Encoder(name, download=True).load(Progress())
    return hub.cached(name, None)


def changed(tmp_path, changes):
    """A copy of the small encoder with other settings in some of its files."""
    folder = Path(shutil.copytree(folder_of(SMALL), tmp_path / "encoder", copy_function=link))
    for name, settings in changes.items():
        old = json.loads((folder / name).read_text())
        (folder / name).unlink()
        (folder / name).write_text(json.dumps(old | settings))
    return folder


def link(source, copy):
    Path(copy).symlink_to(source)


def process(*arguments, **environment):
    return subprocess.run(
        [sys.executable, *arguments],
        capture_output=True,
        text=True,
        env=os.environ | environment,
        check=False,
    )


def few_intents():
    pairs = [*zip(*starter("intents"), strict=True)]
    return columns(
        [pair for label in ("refund", "price", "thanks") for pair in [p for p in pairs if p[1] == label][:5]]
    )


@pytest.fixture
def model(here):
    folder_of(DEFAULT_ENCODER)
    Classifier(encoder=True).fit(*few_intents()).save("textnb.model")
    return store.load("textnb.model", "text")


@pytest.mark.semantic
def test_the_default_encoder_goes_by_meaning(model):
    clf = Classifier.load("textnb.model")
    assert [*clf.predict(["reimburse me", "Wie teuer ist das?", "感激不尽"])] == ["refund", "price", "thanks"]
    assert clf.classify("the tallest volcano on Mars", threshold="auto").label is None
    assert clf.classify("reimburse me \ud83d").label == "refund"


@pytest.mark.semantic
def test_an_opened_model_makes_no_request_needs_no_pytorch_and_forks_in_silence(model):
    code = f"""{NO_NETWORK}
import os, textnb
clf = textnb.Classifier.load('textnb.model')
clf.predict([f'reimburse my order number {{n}}' for n in range(100)])
if not os.fork():
    print(*set(clf.predict([f'thanks for gift number {{n}}' for n in range(100)])), flush=True)
    os._exit(0)
os.wait()
print('torch' in sys.modules)
"""
    done = process("-c", code)
    assert (done.stdout.split(), done.stderr) == (["thanks", "False"], "")


@pytest.mark.semantic
def test_a_model_opens_with_its_own_revision_and_an_older_one_with_the_latest(model):
    assert model.metadata["revision"] == folder_of(DEFAULT_ENCODER).name
    expected = run("classify", "--text", "reimburse me").stdout
    model.metadata["revision"] = "0" * 40
    store.save("textnb.model", model)
    assert f"{DEFAULT_ENCODER}@{'0' * 40}, which is not on" in run("classify", "--text", "hi", code=1).stderr
    del model.metadata["revision"]
    store.save("textnb.model", model)
    assert run("classify", "--text", "reimburse me").stdout == expected


@pytest.mark.semantic
def test_a_download_is_announced_once_and_a_revision_can_be_named(here):
    Path("t.csv").write_text("text,label\nrefund me,r\nmoney back,r\nlost parcel,p\nlate order,p\n")
    train = ("-m", "textnb", "train", "t.csv", "--encoder", f"{SMALL}@{folder_of(SMALL).name}")
    first, second = (process(*train, HF_HUB_CACHE=str(here / "cache")) for _ in range(2))
    assert (first.returncode, second.returncode) == (0, 0)
    assert ", 92 MB, into" in first.stderr
    assert "Downloading" not in second.stderr


@pytest.mark.semantic
def test_progress_adds_up_to_the_size_that_was_announced(tmp_path, monkeypatch):
    class Counting(Progress):
        left = 0

        def stage(self, verb, size, *, slow=False):
            self.size = self.left = size
            return super().stage(verb, size)

        def advance(self, size):
            self.left -= size

    folder_of(SMALL)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(encoders, "_loaded", {})
    Encoder(SMALL, download=True).load(progress := Counting())
    assert progress.size > 90e6
    assert abs(progress.left) < progress.size / 100


@pytest.mark.semantic
@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"config.json": {"model_type": "mpnet"}}, "its type is mpnet"),
        ({"config.json": {"hidden_act": "relu"}}, "its hidden_act is relu"),
        ({"1_Pooling/config.json": {"pooling_mode_max_tokens": True}}, "its pooling is"),
        ({"config_sentence_transformers.json": {"default_prompt_name": "query"}}, "its default_prompt_name"),
    ],
)
def test_what_numpy_cannot_run_names_the_extra(here, monkeypatch, changes, cause):
    monkeypatch.setitem(sys.modules, "sentence_transformers", None)
    error = run("train", "starter:intents", "--encoder", changed(here, changes), code=1).stderr
    assert cause in error
    assert ".[sentence-transformers]" in error


@pytest.mark.semantic
def test_a_damaged_or_missing_encoder_is_a_clear_error(here):
    weights = changed(here, {}) / "model.safetensors"
    start = weights.read_bytes()[:100_000]
    weights.unlink()
    weights.write_bytes(start)
    Path("empty").mkdir()
    causes = {"encoder": "cannot be loaded", "empty": "has no modules.json", "./no": "is missing"}
    for name, cause in causes.items():
        assert cause in run("train", "starter:intents", "--encoder", name, code=1).stderr


@pytest.mark.semantic
def test_a_part_of_the_vocabulary_gives_the_tokens_of_the_whole():
    spec = json.loads((folder_of(DEFAULT_ENCODER) / "tokenizer.json").read_bytes())
    light, whole = subwords.tokenizer_of(spec, 128), subwords._built(spec | {"padding": None})
    known = [*AWKWARD, *starter("intents")[0]]
    assert light(known) == whole(known)

    @given(st.lists(st.text() | st.sampled_from(AWKWARD), max_size=5))
    def agree(parts):
        assert light([*parts, "".join(parts)]) == whole([*parts, "".join(parts)])

    agree()


def assert_vectors_of_sentence_transformers(source, *, light):
    library = pytest.importorskip("sentence_transformers", reason='install the "sentence-transformers" extra')
    texts = [*AWKWARD, *starter("intents")[0][::25]]
    expected = library.SentenceTransformer(source, device="cpu", local_files_only=True).encode(
        texts, normalize_embeddings=True, batch_size=4
    )
    encoder = Encoder(source, download=False)
    assert isinstance(encoder.load(Progress()).encode, LightEncoder) == light
    assert np.abs(encoder.vectors(texts)[:, :-1] - expected * VECTOR_SCALE).max() < 0.55


@pytest.mark.pytorch
@pytest.mark.parametrize("name", [DEFAULT_ENCODER, SMALL])
def test_the_vectors_are_those_of_sentence_transformers(name):
    folder_of(name)
    assert_vectors_of_sentence_transformers(name, light=True)


@pytest.mark.pytorch
@pytest.mark.parametrize(
    ("changes", "light"),
    [
        (
            {"1_Pooling/config.json": {"pooling_mode_mean_tokens": False, "pooling_mode_cls_token": True}},
            True,
        ),
        ({"sentence_bert_config.json": {"max_seq_length": 9}}, True),
        ({"tokenizer_config.json": {"do_lower_case": False, "tokenize_chinese_chars": False}}, True),
        (
            {
                "tokenizer_config.json": {"do_lower_case": False},
                "sentence_bert_config.json": {"do_lower_case": True},
            },
            True,
        ),
        ({"1_Pooling/config.json": {"pooling_mode_max_tokens": True}}, False),
    ],
)
def test_a_folder_is_run_as_its_configuration_says(tmp_path, changes, light):
    assert_vectors_of_sentence_transformers(str(changed(tmp_path, changes)), light=light)


@pytest.mark.pytorch
def test_a_folder_that_sentence_transformers_saves_today_needs_no_pytorch(tmp_path):
    library = pytest.importorskip("sentence_transformers", reason='install the "sentence-transformers" extra')
    saved = library.SentenceTransformer(str(folder_of(SMALL)), device="cpu")
    saved.max_seq_length = 20
    saved.save(str(tmp_path), create_model_card=False)
    assert_vectors_of_sentence_transformers(str(tmp_path), light=True)


@pytest.mark.pytorch
def test_a_file_that_names_an_encoder_gets_neither_a_download_nor_its_code_run(model, here):
    pytest.importorskip("sentence_transformers", reason='install the "sentence-transformers" extra')
    Path("trap").mkdir()
    Path("trap/modules.json").write_text(
        json.dumps([{"idx": 0, "name": "0", "path": "", "type": "own.Module"}])
    )
    Path("trap/own.py").write_text("open('ran', 'w')")
    for name, cause in (("nobody/nothing", "not on this machine"), (str(here / "trap"), "cannot be loaded")):
        model.metadata["settings"]["encoder"] = name
        store.save("textnb.model", model)
        assert cause in run("classify", "--text", "hello", code=1).stderr
    assert not Path("ran").exists()
