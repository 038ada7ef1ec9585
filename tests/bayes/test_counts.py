from collections import Counter

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from textnb.bayes import counts as counts_module
from textnb.bayes.counts import CellCounter, Counts
from textnb.bayes.matrix import KeyedMatrix
from textnb.core.arrays import KEY_BITS, Entries, low_bits

cells = st.lists(st.builds(lambda key, label: key << 40 | label, st.integers(0, 20), st.integers(0, 3)))


def as_counter(table):
    keys = table.keys.repeat(np.diff(table.bounds)) | table.labels.astype(np.uint64)
    return Counter(dict(zip(keys.tolist(), table.values.tolist(), strict=True)))


def arrays(counter):
    ordered = sorted(counter)
    return np.array(ordered, np.uint64), np.array([counter[cell] for cell in ordered], np.int64)


def entries(cells, values):
    return Entries(cells & KEY_BITS, low_bits(cells), values)


@given(st.lists(cells))
def test_a_tally_counts_as_a_counter_does(piles):
    tally = CellCounter()
    tally._PILE = 5
    for pile in piles:
        tally.add(np.array(pile, np.uint64))
    assert as_counter(tally.matrix()) == Counter(cell for pile in piles for cell in pile)


def test_narrow_counts_do_not_overflow_when_added():
    table = KeyedMatrix.of_cells(np.array([1 << 40], np.uint64), np.array([127], np.int8))
    assert (table + table).values.tolist() == [254]


@given(st.lists(cells.filter(bool), min_size=1), st.integers(0, 10))
def test_changes_add_up_whenever_they_join_the_table(steps, most_recent):
    before, counts_module._MOST_RECENT = counts_module._MOST_RECENT, most_recent
    try:
        counts, none = Counts(KeyedMatrix.empty(), np.zeros(4, np.int64)), np.zeros(4, np.int64)
        for step in steps:
            counts = counts.plus(entries(*arrays(Counter(step))), none)
        undone, changes = arrays(Counter(steps[0]))
        counts = counts.plus(entries(undone, -changes), none)
    finally:
        counts_module._MOST_RECENT = before
    expected = Counter(cell for step in steps[1:] for cell in step)
    assert counts.n_features == len({cell >> 40 for cell in expected})
    assert (
        counts.rows(np.arange(21, dtype=np.uint64) << np.uint64(40)).values.tolist()
        == arrays(expected)[1].tolist()
    )
    assert as_counter(counts.matrix()) == expected
