import numpy as np
import pytest

from textnb.bayes.cutoffs import MailRule
from textnb.core.labels import is_spam
from textnb.errors import ArgumentError


def decided(probabilities, known=1.0, **rule):
    rows = np.array([[*probabilities.values()]])
    return MailRule(**rule).decide([*probabilities], rows, np.array([known]))[0]


@pytest.mark.parametrize(
    ("spam", "label"), [(1, "spam"), (0.75, "spam"), (0.74, None), (0.26, None), (0.25, "ham"), (0, "ham")]
)
def test_each_cutoff_belongs_to_its_verdict(spam, label):
    prediction = decided({"ham": 1 - spam, "spam": spam}, spam_cutoff=0.75, ham_cutoff=0.25)
    assert (prediction.label, prediction.reason) == (label, None if label else "low-probability")


def test_by_default_a_mere_majority_is_not_spam():
    prediction = decided({"ham": 0.4, "Junk": 0.6})
    assert (prediction.label, prediction.best) == (None, "Junk")


def test_a_threshold_or_a_loss_replaces_the_default_cutoffs():
    assert decided({"ham": 0.4, "spam": 0.6}, threshold=0.55).label == "spam"
    assert decided({"ham": 0.4, "spam": 0.6}, loss={("ham", "spam"): 9}).label == "ham"


def test_a_low_spam_cutoff_overrules_the_most_probable_label():
    assert decided({"ham": 0.85, "spam": 0.15}, spam_cutoff=0.1).label == "spam"


def test_two_spam_labels_count_together():
    assert decided({"ham": 0.01, "spam": 0.44, "junk": 0.55}).label == "junk"


def test_a_topic_needs_a_clear_lead():
    assert decided({"work": 0.5, "home": 0.2, "news": 0.2, "bills": 0.1}).label == "work"
    assert decided({"work": 0.6, "home": 0.4}).reason == "low-probability"


def test_good_mail_of_doubtful_topic_is_still_ham():
    prediction = decided({"work": 0.5, "home": 0.49, "spam": 0.01})
    assert (prediction.label, MailRule().verdict(prediction)) == (None, "ham")


def test_no_evidence_stays_unsure():
    prediction = decided({"ham": 0.99, "spam": 0.01}, known=0.0)
    assert (prediction.reason, MailRule().verdict(prediction)) == ("no-evidence", "unsure")


def test_names_of_spam():
    assert all(
        map(is_spam, ["SPAM", "Junk", "Junk E-mail", "INBOX.Junk", "[Gmail]/Spam", "垃圾邮件", "垃圾郵件"])
    )
    assert not any(
        map(is_spam, ["not spam", "nonspam", "non-spam", "非垃圾邮件", "spambayes", "ham", 1, None])
    )


@pytest.mark.parametrize(
    ("spam", "ham"), [(1.5, None), (None, -1), (float("nan"), None), (0.3, 0.6), ("1", 0)]
)
def test_bad_cutoffs_are_refused(spam, ham):
    with pytest.raises(ArgumentError, match="cut-off"):
        MailRule(spam_cutoff=spam, ham_cutoff=ham)
