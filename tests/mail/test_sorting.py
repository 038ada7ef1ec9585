"""What sorting means, which is the same on a Maildir and over IMAP."""

import shutil

import pytest
from mail.samples import documents, mail, refusal, sorting, too_many_parts, trained
from support import run

from textnb.mail import MailFilter
from textnb.mail.sorting.reader import FolderReader
from textnb.model.settings import Settings

SPAM, HAM, UNSURE, BILL = map(mail, ("spam", "ham", "unsure", "bills"))
UNTAUGHT = {"ham": 10, "spam": 10}


@pytest.fixture(params=["maildir", "imap"])
def box(request, new_box):
    box = new_box(request.param)
    box.deliver("INBOX", SPAM, HAM, UNSURE)
    return box


@pytest.fixture
def sort(box, model):
    def run(verb="sort", *, dry_run=False, **settings):
        done = sorting(verb, box.location, model, *["--dry-run"] * dry_run, **settings)
        return [(record["action"], record["label"]) for record in done]

    return run


def test_only_spam_moves_and_we_never_learn_from_ourselves(box, sort, model):
    assert [sort(), sort(), sort()] == [[("moved", "spam")], [], []]
    assert (box.holds("INBOX"), box.holds("Junk")) == (sorted([HAM, UNSURE]), [SPAM])
    assert documents(model) == UNTAUGHT
    assert model.with_name("mail.model.sort").stat().st_mode & 0o777 == 0o600


def test_a_dry_run_changes_nothing(box, sort, model):
    assert sort(dry_run=True) == [("moved", "spam")]
    assert (len(box.holds("INBOX")), [*model.parent.iterdir()]) == (3, [model])
    sort()
    box.move(UNSURE, "INBOX", "Junk")
    before = {file: file.read_bytes() for file in model.parent.iterdir()}
    assert sort(dry_run=True) == [("learned", "spam")]
    assert sort("undo", dry_run=True) == [("restored", None)]
    assert {file: file.read_bytes() for file in model.parent.iterdir()} == before
    assert box.holds("INBOX") == [HAM]


def test_a_rescue_is_learned_once_and_outlasts_training(box, sort, model):
    sort()
    box.move(SPAM, "Junk", "INBOX")
    assert [sort(), sort()] == [[("learned", "ham")], []]
    assert MailFilter.load(model).classify(SPAM).label == "ham"
    assert b"jackpot" not in model.with_name("mail.model.sort").read_bytes()
    model.unlink()
    trained(model)
    assert sort() == []
    assert SPAM in box.holds("INBOX")


def test_a_rescue_from_another_filter_counts_even_by_way_of_the_trash(box, sort):
    box.deliver("Junk", mail("spam", 1))
    sort()
    box.move(mail("spam", 1), "Junk", "Trash")
    assert sort() == []
    box.delete("Trash", mail("spam", 1))
    box.deliver("INBOX", b"X-TUID: added\nStatus: RO\n" + mail("spam", 1))
    assert sort() == [("learned", "ham")]


def test_a_rescue_that_is_half_done_is_not_moved_back(box, sort):
    sort()
    box.deliver("INBOX", SPAM)
    assert sort() == []
    box.delete("Junk", SPAM)
    assert sort() == [("learned", "ham")]


def test_a_second_delivery_is_no_rescue(box, sort):
    sort()
    box.delete("Junk", SPAM)
    box.deliver("INBOX", b"Received: by mx; again\n" + SPAM)
    assert sort() == [("moved", "spam")]


def test_a_move_to_junk_is_learned_at_once_and_can_be_taken_back(box, sort, model):
    box.deliver("INBOX", mail("unsure", 1))
    sort()
    box.move(UNSURE, "INBOX", "Junk")
    assert sort() == [("learned", "spam"), ("moved", "spam")]
    box.move(UNSURE, "Junk", "INBOX")
    assert sort() == [("learned", "ham")]
    assert documents(model) == {"ham": 11, "spam": 10}


def test_deleting_teaches_nothing_even_if_spam_goes_to_the_trash(box, sort, model):
    sort(to={"spam": "Trash"})
    box.move(HAM, "INBOX", "Trash")
    assert sort(to={"spam": "Trash"}) == []
    assert documents(model) == UNTAUGHT


def test_topics(box, sort, model):
    trained(model, ["ham", "spam", "bills"])
    box.deliver("INBOX", BILL)
    to = {"spam": "Junk", "bills": "Bills"}
    assert sort(to={"bills": "Bills"}) == [("moved", "bills")]
    assert sort(to=to) == [("moved", "spam")]
    box.move(SPAM, "Junk", "Bills")
    box.move(BILL, "Bills", "INBOX")
    assert sort(to=to) == [("learned", "ham"), ("learned", "bills")]


def test_a_rescue_to_any_good_folder_teaches(box, sort, model):
    trained(model, ["ham", "spam", "bills"])
    rescues = {"Archive": mail("spam", 1), "Bills": mail("spam", 2), "Trash": mail("spam", 3)}
    box.deliver("INBOX", *rescues.values())
    sort()
    for folder, raw in rescues.items():
        box.move(raw, "Junk", folder)
    assert [action for action, _ in sort() + sort()] == ["learned"] * 2
    archived, bill, deleted = (MailFilter.load(model).classify(raw) for raw in rescues.values())
    assert (archived.label != "spam", bill.label, deleted.taught) == (True, "bills", False)


def test_a_new_topic_is_learned_from_moves(box, sort):
    warnings, to = [], {"bills": "Bills"}
    box.deliver("INBOX", BILL)
    assert sort(to=to, warnings=warnings) == []
    assert "'bills' is a new label" in warnings[0]
    box.move(BILL, "INBOX", "Bills")
    assert sort(to=to, warnings=warnings) == [("learned", "bills")]


def test_unsure_mail_can_have_a_folder_which_teaches_nothing(box, sort, model):
    to = {"spam": "Junk", "unsure": "Maybe"}
    assert sort(to=to) == [("moved", "spam"), ("moved", None)]
    box.move(HAM, "INBOX", "Maybe")
    box.move(UNSURE, "Maybe", "Junk")
    assert sort(to=to) == [("learned", "spam")]
    trained(model, ["ham", "bills"], ["ham", "unsure"])
    box.deliver("INBOX", BILL, mail("unsure", 1))
    assert sort(to={"unsure": "Maybe"}) == [("moved", "unsure")]


def test_a_name_that_is_nearly_a_folder_gets_a_warning(box, sort):
    warnings = []
    box.deliver("Newsletters", mail("ham", 1))
    sort(to={"ham": "Newsleters"}, warnings=warnings, dry_run=True)
    assert [warning.endswith("Did you mean 'Newsletters'?") for warning in warnings] == [True]


def test_a_model_of_one_label_moves_nothing_until_it_is_shown_the_other(box, sort, model):
    trained(model, ["ham"])
    assert sort() == []
    box.move(SPAM, "INBOX", "Junk")
    assert sort() == [("learned", "spam")]


def test_left_mail_is_read_again_only_when_the_model_changes(box, sort, model, monkeypatch):
    sort()
    sort()
    with monkeypatch.context() as patch:
        patch.setattr(FolderReader, "read", lambda *_: pytest.fail("read again"))
        assert sort() == []
    with MailFilter.open(model) as live:
        live.learn(HAM, "spam")
    assert sort() == [("moved", "spam")]


def test_undo_goes_back_run_by_run(box, sort, model):
    later = [mail("spam", number) for number in (1, 2, 2, 3)]
    sort()
    box.deliver("INBOX", *later)
    sort()
    sort()
    box.move(later[3], "Junk", "Trash")
    assert sort("undo") == [("restored", None)] * 3
    assert (box.holds("INBOX"), box.holds("Junk")) == (sorted([HAM, UNSURE, *later[:3]]), [SPAM])
    assert [sort("undo"), sort("undo"), sort(), box.holds("Junk")] == [[("restored", None)], [], [], []]
    assert documents(model) == UNTAUGHT


def test_mail_brought_back_stays_until_the_options_or_the_model_change(box, sort, model):
    sort()
    sort("undo")
    box.deliver("INBOX", mail("spam", 1))
    assert [sort(), sort(), box.holds("Junk")] == [[("moved", "spam")], [], [mail("spam", 1)]]
    assert sort(to={"spam": "Bad"}) == [("moved", "spam")]
    sort("undo")
    with MailFilter.open(model) as live:
        live.learn(mail("ham", 1), "ham")
    assert sort(to={"spam": "Bad"}) == [("moved", "spam")]


def test_a_setting_that_a_later_release_gives_every_model_is_no_change(sort, monkeypatch):
    sort()
    sort("undo")
    facts = Settings.metadata
    monkeypatch.setattr(Settings, "metadata", lambda settings: facts(settings) | {"later": True})
    assert sort() == []


def test_training_on_the_same_mail_with_other_settings_is_a_change(box, sort, model):
    box.deliver("INBOX", b"Subject: You have won\n\nClaim your free prize now\n")
    for alpha in (0.05, 0.1):
        run("train", "starter:spam", "--mail", "--alpha", alpha, "-m", model, "--force")
        assert ("moved", "spam") in sort()
        sort("undo")


def test_mail_past_a_limit_is_judged_with_a_warning(box, sort):
    box.deliver("INBOX", too_many_parts(), too_many_parts() + b"--b\n" + SPAM)
    warnings = []
    assert sort(warnings=warnings) == [("moved", "spam")] * 2
    assert ["1,000 parts" in warning for warning in warnings] == [True, True]
    assert len(box.holds("INBOX")) == 3


def test_mistakes_move_nothing(box, model):
    assert "labels are: 'ham', 'spam'" in refusal(box.location, model, "--to", "spma=Junk")
    trained(model, ["ham", "bills"])
    assert "--to LABEL=FOLDER" in refusal(box.location, model)
    shutil.copy(model, f"{model}.sort")
    assert "mail.model.sort is damaged" in refusal(box.location, model, "--to", "ham=Other")
    assert len(box.holds("INBOX")) == 3
