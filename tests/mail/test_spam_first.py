"""New mail models decide on spam first, and allow for thin training."""

import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from mail.samples import mail, trained
from support import run

from textnb import Classifier, TextnbError
from textnb.bayes.cutoffs import SPAM_CUTOFF, MailRule, scarcity
from textnb.mail import MailFilter
from textnb.model.explanation import explain
from textnb.model.strategies import OneLabel

TEXTS = st.lists(st.sampled_from(["cash", "prize", "lunch", "noon", "bill", "due"]), min_size=1, max_size=4)
LESSONS = st.dictionaries(
    TEXTS.map(lambda words: " ".join(sorted({*words}))),
    st.sampled_from(["spam", "Junk", "ham", "bills", "work"]),
    min_size=2,
).filter(lambda lessons: 0 < sum(label in ("spam", "Junk") for label in lessons.values()) < len(lessons))


def taught(lessons):
    model = MailFilter()
    for raw, label in lessons:
        model.learn(raw if isinstance(raw, bytes) else raw.encode(), label)
    return model


@settings(max_examples=20)
@given(LESSONS, TEXTS.map(" ".join).map(str.encode))
def test_topics_leave_the_chance_of_spam_as_it_is_under_two_labels(lessons, raw):
    found = taught(lessons.items()).classify(raw).probabilities
    two = taught((text, "spam" if label in ("spam", "Junk") else "ham") for text, label in lessons.items())
    assert found.get("spam", 0) + found.get("Junk", 0) == pytest.approx(
        two.classify(raw).probabilities["spam"]
    )
    assert sum(found.values()) == pytest.approx(1)
    assert taught(reversed(lessons.items())).classify(raw).probabilities == pytest.approx(found)


def test_good_mail_is_shared_among_topics_as_if_there_were_no_spam():
    raw = mail("bills") + mail("ham")
    among_all = trained(kinds=("ham", "bills", "spam")).classify(raw).probabilities
    alone = trained(kinds=("ham", "bills")).classify(raw).probabilities
    assert among_all["ham"] / among_all["bills"] == pytest.approx(alone["ham"] / alone["bills"])


@pytest.mark.parametrize("kind", ["spam", "ham", "bills"])
def test_an_explanation_adds_up_against_any_label(kind):
    filter_ = trained(kinds=("ham", "bills", "spam"))
    model, prediction = filter_._model.current(), filter_.classify(mail(kind))
    for rival in {*model.labels} - {kind}:
        why = explain(model, model.featurizer.read_mail(mail(kind)), rival).explanation
        assert why.gap == pytest.approx(math.log(prediction.probability / prediction.probabilities[rival]))
        assert sum(weight for _, weight in why.evidence) == pytest.approx(why.gap)


def test_a_saved_model_scores_as_before(tmp_path):
    model = trained(tmp_path / "model", ("ham", "bills", "spam"))
    assert MailFilter.load(tmp_path / "model").classify(mail("ham")) == model.classify(mail("ham"))


@pytest.mark.parametrize(("good", "spam"), [(600, 25), (50, 600)])
def test_lopsided_training_does_far_better_than_with_no_allowance_for_it(data, good, spam):
    rows = [line.split() for line in (data / "mail/english.order.tsv").read_text().splitlines()]

    def latest(label, end, count):
        paths = [path for given, path in rows[:end] if given == label][-count:]
        return [(data / "mail" / path).read_bytes() for path in paths]

    lessons = ((raw, k) for k, n in (("spam", spam), ("ham", good)) for raw in latest(k, 4_000, n))
    new = taught(lessons)._model.current()
    old = replace(new, strategy_type=OneLabel)
    tested = [
        [*map(new.featurizer.read_mail, latest(label, 4_500, count))]
        for label, count in (("spam", 100), ("ham", 350))
    ]
    (caught, lost), (caught_before, lost_before) = (
        [np.mean(model.score(mails).probabilities[:, 1] >= SPAM_CUTOFF) for mails in tested]
        for model in (new, old)
    )
    assert caught >= min(caught_before + 0.2, 0.9)
    assert lost <= max(lost_before / 2, 0.01)


@pytest.mark.parametrize(
    ("known", "asked", "label"), [(1, None, "spam"), (0.5, None, None), (0.5, 0.9, "spam")]
)
def test_a_model_of_little_good_mail_needs_more_to_call_unknown_mail_spam(known, asked, label):
    # 100 good mails add 1.75 to the log-odds, and half of that makes the cut-off 0.956.
    rule = MailRule(spam_cutoff=asked, scarcity=scarcity(100))
    (prediction,) = rule.decide(["ham", "spam"], np.array([[0.05, 0.95]]), np.array([known]))
    assert prediction.label == label


def test_a_model_of_twenty_good_mails_loses_much_less_than_the_plain_cutoff_would(data):
    rows = [line.split() for line in (data / "mail/english.order.tsv").read_text().splitlines()]
    paths = {label: [data / "mail" / p for k, p in rows[3_000:] if k == label] for label in ("ham", "spam")}
    model = taught((path.read_bytes(), label) for label in paths for path in paths[label][:20])
    judged = [model.classify(path.read_bytes()) for path in paths["ham"][20:420]]
    plain = sum(prediction.probabilities["spam"] >= SPAM_CUTOFF for prediction in judged)
    assert sum(prediction.label == "spam" for prediction in judged) < plain * 2 / 3


@pytest.mark.parametrize(("good", "spam"), [(100, 3), (3, 100)])
def test_train_warns_of_too_little_mail(tmp_path, good, spam):
    for label, count in ("ham", good), ("spam", spam):
        (tmp_path / f"{label}.mbox").write_bytes(
            b"".join(b"From me 0:00\n" + mail(label, n) for n in range(count))
        )
    result = run("train", *(f"{k}={tmp_path / k}.mbox" for k in ("ham", "spam")), "-m", tmp_path / "model")
    assert ("miss spam" in result.stderr, "Untuned" in result.output) == (True, False)


@pytest.mark.parametrize(
    ("piped", "kind"),
    [(b"From: ann@example.com\n" + mail("spam"), "mail"), (b"Urgent: claim your prize\n", "text")],
)
def test_a_first_lesson_from_a_pipe_makes_the_model_that_it_needs(tmp_path, piped, kind):
    run("learn", "spam", "-m", tmp_path / "model", input=piped)
    assert f'"kind": "{kind}"' in run("info", "-m", tmp_path / "model", "--format", "json").stdout
    assert "known" in run("learn", "spam", "-m", tmp_path / "model", input=piped).stdout


def test_a_model_of_the_wrong_kind_is_answered_with_commands(tmp_path):
    path = tmp_path / "model"
    Classifier().save(path)
    error = run("learn", "spam", "--mail", "-m", path, input=mail("spam"), code=1).stderr
    assert ("textnb train --mail" in error, "Classifier" in error) == (True, False)
    with pytest.raises(TextnbError, match="open it with Classifier"):
        MailFilter.load(path)
