"""Filtering mail: the classifier for programs, the pipe filter, the sorter and the spamd server."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from textnb.mail.public import MailFilter
else:

    def __getattr__(name):
        """Import on first use: the pipe filter must pass mail on even where NumPy fails to load."""
        if name != "MailFilter":
            raise AttributeError(f"module 'textnb.mail' has no attribute {name!r}")
        from textnb.mail.public import MailFilter

        return MailFilter


__all__ = ["MailFilter"]
