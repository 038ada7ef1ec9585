"""Run textnb beside scikit-learn, fastText and bogofilter, and print the tables of docs/benchmarks.md.

Needs the "benchmark" extra, the programs bogofilter and spamc, Linux, and an otherwise idle machine.
The sections on the encoder also need the "semantic" extra and setfit. The sections "releases" and
"encoder-releases" need $TEXTNB_EARLIER, the Python of a venv that has an earlier textnb.
"""

import argparse
import tempfile
from pathlib import Path

from benchmarks import (
    accounts,
    accuracy,
    chat,
    few_examples,
    hostile,
    labelling,
    mail,
    releases,
    scale,
    sheets,
    sorting,
    speed,
    tables,
    tagging,
    year_account,
    year_gate,
    year_sorter,
)

SECTIONS = {
    "accuracy": accuracy.nine_sets,
    "doubt": accuracy.doubt,
    "disguises": chat.disguises,
    "starter": chat.starter,
    "bot": chat.replay,
    "gate-scale": chat.tenfold,
    "year-gate": year_gate.left_alone,
    "learning": accuracy.learning,
    "labelling": labelling.least_sure,
    "unlabelled": few_examples.unlabelled,
    "names": few_examples.names,
    "names-scale": few_examples.names_tenfold,
    "few-intents": few_examples.few_intents,
    "guessed-rows": few_examples.guessed_rows,
    "repeated-rows": few_examples.repeated_rows,
    "threshold": few_examples.threshold,
    "encoder": few_examples.encoder,
    "encoder-costs": few_examples.encoder_costs,
    "encoder-releases": few_examples.encoder_releases,
    "multi-label": tagging.three_sets,
    "mail": mail.online,
    "thin-mail": mail.thin,
    "mail-topics": mail.topics,
    "mail-padding": mail.padding,
    "account": accounts.first_day,
    "hard-days": accounts.hard_days,
    "old-account": accounts.old_account,
    "year-account": year_account.year,
    "download": accounts.download,
    "tables": tables.uci,
    "speed": speed.throughput,
    "latency": speed.latency,
    "mail-speed": mail.speed,
    "releases": releases.side_by_side,
    "sheets": sheets.large_workbook,
    "hostile-mail": hostile.slow_mail,
    "scale": scale.growth,
    "sort": sorting.verdicts,
    "sort-defaults": sorting.defaults,
    "sort-dates": sorting.dated,
    "sort-scale": sorting.large_library,
    "sort-tenfold": sorting.tenfold,
    "sort-kills": sorting.kills,
    "year-sorter": year_sorter.year,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, metavar="DIR", help="the public data sets")
    parser.add_argument("--only", nargs="+", choices=SECTIONS, default=SECTIONS, help="some of the sections")
    arguments = parser.parse_args()
    for name in arguments.only:
        print(f"\n## {name}\n", flush=True)
        with tempfile.TemporaryDirectory() as scratch:
            SECTIONS[name](arguments.data.resolve(), Path(scratch))
