"""How an account is doing, from its model and its memory. The mailbox is not opened."""

from dataclasses import dataclass

from textnb.core.labels import is_spam
from textnb.mail.accounts import Account
from textnb.mail.judge import Judge
from textnb.mail.sorting.journal import Entry
from textnb.mail.sorting.memory import remembering
from textnb.model.shared import SharedModel


@dataclass(frozen=True)
class AccountStatus:
    """Each list is oldest first, and leaves out what was undone."""

    judge: Judge
    # When the last run ended, in seconds since the epoch.
    last_run: float | None
    junked: list[Entry]
    filed: list[Entry]
    # Those of `junked` that the user has moved to a good folder, unless that lesson was held.
    rescued: list[Entry]
    learned: list[Entry]
    gathered: list[Entry]
    held: list[Entry]


def status_of(account: Account) -> AccountStatus:
    model = SharedModel.load(account.model, ("mail",))
    with remembering(account, None, dry_run=True) as memory:
        journal = memory.journal
        corrected, doubted = journal.reversed_moves(), {digest for _, digest in journal.refused()}
        moves = sorted(journal.standing("moved") + corrected, key=lambda move: move.id)
        return AccountStatus(
            Judge(model, account.rule(), memory.history.caution()),
            journal.last_sorted,
            junked=[move for move in moves if is_spam(move.label)],
            filed=[move for move in moves if move.label is not None and not is_spam(move.label)],
            rescued=[move for move in corrected if is_spam(move.label) and move.digest not in doubted],
            learned=journal.standing("learned"),
            gathered=journal.standing("gathered"),
            held=journal.standing("held"),
        )
