"""The variant for mail: its arithmetic, its laws, and how well it filters."""

import math
import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

from textnb.bayes.counts import Counts
from textnb.bayes.cutoffs import HAM_CUTOFF, SPAM_CUTOFF
from textnb.bayes.decision import softmax
from textnb.bayes.matrix import KeyedMatrix
from textnb.bayes.scoring import Formula, gather
from textnb.bayes.tuning import leave_out
from textnb.bayes.variants import ROBINSON
from textnb.core.arrays import Entries
from textnb.core.document import Document
from textnb.features.featurizer import Featurizer
from textnb.features.keys import identities_of
from textnb.features.mail import parse_message
from textnb.features.words import Tokenizer

FORMULA = Formula("robinson", ROBINSON.alpha, "learned")
WORDS = Featurizer(Tokenizer(), words_only=True)
MAIL = Featurizer(Tokenizer(), char_ngrams=False)
HAM, SPAM = 0, 1


def words(*texts):
    return WORDS.batch([Document(text) for text in texts])


def plus(counts, batch, label):
    documents = np.bincount([label], minlength=len(counts.documents)) * batch.size
    return counts.plus(Entries(batch.keys, np.full(len(batch.keys), label), np.diff(batch.bounds)), documents)


def trained(*batches):
    """Counts from one batch for each label."""
    counts = Counts(KeyedMatrix.empty(), np.zeros(len(batches)))
    for label, batch in enumerate(batches):
        counts = plus(counts, batch, label)
    return counts


def probabilities(counts, batch):
    evidence = gather(counts, batch)
    return softmax(evidence.scores(FORMULA) * ROBINSON.calibration.scale(evidence.known[:, None]))


def test_labels_of_one_size_give_robinsons_estimate():
    counts = trained(words("cash", "a", "a", "a"), words("cash", "cash", "cash", "a"))
    ((ham, spam),) = gather(counts, words("cash")).scores(FORMULA)
    estimate = (0.1 * 0.5 + 4 * 0.75) / (0.1 + 4)  # strength 0.1, assumed 0.5, n = 4, p = 0.75
    assert spam - ham == pytest.approx((0.75**2 + 0.25**2) * math.log(estimate / (1 - estimate)))


def test_three_labels_of_unequal_size_match_hand_arithmetic():
    counts = trained(words("cash", "a"), words("cash", "a", "a", "a"), words(*"aaaaaa"))
    (scores,) = gather(counts, words("cash")).scores(FORMULA)
    size = (2 / (1 / 2 + 1 / 5) + 2 / (1 / 4 + 1 / 4)) / 2
    purity = (2 / 3) ** 2 + (1 / 3) ** 2
    expected = purity * (np.log(0.05 + size * np.array([1 / 2, 1 / 4, 0])) - 0.3 * np.log([252, 254, 256]))
    assert scores - scores[0] == pytest.approx(expected - expected[0])


def test_no_evidence_is_unsure_whatever_the_sizes():
    counts = trained(words(*["lunch"] * 1000), words("cash"))
    assert probabilities(counts, words("unknown", "")).tolist() == [[0.5, 0.5]] * 2
    assert HAM_CUTOFF < 0.5 < SPAM_CUTOFF


def test_a_word_that_few_spams_lack_is_weak_evidence_and_one_they_have_is_strong():
    counts = trained(words("rare", *["lunch"] * 999), words(*["cash"] * 10))
    rare, cash = probabilities(counts, words("rare", "cash"))[:, SPAM]
    assert HAM_CUTOFF < rare < SPAM_CUTOFF < cash


def test_a_label_with_no_documents_changes_nothing():
    ham, spam = words("lunch now", "now"), words("cash now")
    counts = trained(ham, spam)
    before = gather(counts, words("cash now")).scores(FORMULA)
    counts = counts.relabelled(np.arange(2), 3)
    after = gather(counts, words("cash now")).scores(FORMULA)
    assert np.isfinite(after).all()
    assert np.diff(after[:, :2]) == pytest.approx(np.diff(before))


TEXTS = st.lists(st.sampled_from("abcdef"), min_size=1, max_size=4).map(" ".join)
CORPORA = st.lists(st.lists(TEXTS, min_size=2, max_size=5), min_size=2, max_size=4)


@given(CORPORA, st.randoms())
def test_the_order_of_learning_does_not_matter(corpus, chance):
    examples = [(text, label) for label, texts in enumerate(corpus) for text in texts]
    chance.shuffle(examples)
    shuffled = Counts(KeyedMatrix.empty(), np.zeros(len(corpus)))
    for text, label in examples:
        shuffled = plus(shuffled, words(text), label)
    batch = words("a b", "c d e f")
    by_folder = trained(*(words(*texts) for texts in corpus))
    assert probabilities(shuffled, batch).tolist() == probabilities(by_folder, batch).tolist()


@given(CORPORA)
def test_leaving_one_out_equals_retraining(corpus):
    (left, *kept), *others = corpus
    counts = trained(*(words(*texts) for texts in corpus))
    retrained = trained(*(words(*texts) for texts in [kept, *others]))
    scores = leave_out(counts, words(left), np.array([0]), np.array([1])).scores(FORMULA)
    assert scores == pytest.approx(gather(retrained, words(left)).scores(FORMULA))


def stream(data, name):
    """(label, path) for each message, in order of arrival."""
    rows = [line.split("\t") for line in (data / f"mail/{name}.order.tsv").read_text().splitlines()]
    return [(int(label == "spam"), data / "mail" / path) for label, path in rows]


def features(paths):
    return MAIL.batch([parse_message(path.read_bytes()) for path in paths])


def online(messages):
    """Each message's label, and its P(spam) before it is learned. A repeat is not learned again."""
    counts, learned, spam = Counts(KeyedMatrix.empty(), np.zeros(2)), set(), []
    for label, path in messages:
        batch = features([path])
        spam.append(probabilities(counts, batch)[0, SPAM] if counts.documents.all() else 0.5)
        if (identity := identities_of(batch)[0]) not in learned:
            learned.add(identity)
            counts = plus(counts, batch, label)
    return np.array([label for label, _ in messages]), np.array(spam)


@pytest.mark.slow
def test_beats_bogofilter_on_the_english_mail(data):
    labels, spam = online(stream(data, "english"))
    assert 100 * (1 - roc_auc_score(labels, spam)) <= 0.20
    assert (spam[labels == HAM] >= SPAM_CUTOFF).sum() <= 9
    assert (spam[labels == SPAM] < SPAM_CUTOFF).sum() < 455
    assert 0 < spam.min() < spam.max() < 1


@pytest.mark.slow
def test_beats_bogofilter_on_the_chinese_mail(data):
    labels, spam = online(stream(data, "chinese"))
    assert 100 * (1 - roc_auc_score(labels, spam)) <= 0.10


@pytest.mark.parametrize("name", ["english", "chinese"])
@pytest.mark.parametrize("sizes", [(10, 10), pytest.param((500, 50), marks=pytest.mark.slow)])
def test_small_and_lopsided_folders_make_a_usable_model(data, name, sizes):
    """Ten mails can be an unlucky ten, so several draws are pooled."""
    messages, chance = stream(data, name), random.Random(0)
    chance.shuffle(messages)
    tested, pool = messages[:300], messages[300:]
    batch, labels = features(path for _, path in tested), np.array([label for label, _ in tested])
    folders = [[path for label, path in pool if label == wanted] for wanted in (HAM, SPAM)]
    models = (trained(*map(features, map(chance.sample, folders, sizes))) for _ in range(5))
    spam = np.array([probabilities(counts, batch)[:, SPAM] for counts in models])
    assert np.mean((spam > 0.5) == labels) > 0.92
    assert np.mean(spam[:, labels == HAM] >= SPAM_CUTOFF) < (0.07 if sizes[0] == 10 else 0.01)
