"""The sorter's digests."""

from hypothesis import given
from hypothesis import strategies as st

from textnb.mail.sorting.identity import HEADERS, by_headers, by_opening

_VALUES = st.binary(max_size=40) | st.sampled_from(
    [b"1 Jan 2024 10:00 +0100", b"Mon, 99 Jan  1:2:3.4 ,", b"=?gbk?b?t6LGsQ==?=", b"<a@b.example>"]
)
heads = st.lists(st.tuples(st.sampled_from(HEADERS), _VALUES), max_size=6).map(
    lambda pairs: b"".join(b"%s: %s\n" % (name.encode(), b" ".join(value.split())) for name, value in pairs)
)


@given(heads, st.sampled_from([b"", b"word\n", b"a long line of text\n" * 5_000]))
def test_a_digest_outlasts_storing_and_cutting_but_not_a_second_delivery(head, body):
    raw = head + b"\n" + body
    stored = (b"Thread-Index: A\n" + raw).replace(b"\n", b"\r\n")
    assert by_opening(stored[:64_000]) == by_opening(raw) != by_opening(b"Received: again\n" + raw)
    assert by_headers(head) in (None, by_opening(raw))
