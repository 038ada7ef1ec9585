"""Mail: accuracy and speed beside bogofilter."""

import subprocess
import time

import numpy as np
from sklearn.metrics import roc_auc_score

from benchmarks.common import TEXTNB, median_ms, output_of, print_table, seconds
from textnb.mail import MailFilter
from textnb.mail.verdicts import SPAM_CUTOFF


def _stream(data, name):
    lines = (data / "mail" / f"{name}.order.tsv").read_text().splitlines()
    return [(label, (data / "mail" / path).read_bytes()) for label, path in map(str.split, lines)]


def _textnb_online(stream, _):
    mail = MailFilter()
    for label, raw in stream:
        p = mail.classify(raw)
        score = p.probabilities["spam"] if len(p.probabilities) == 2 else 0.5
        # A repeat is judged by its score, like any other message, and not by the label that it was taught.
        yield score, score >= SPAM_CUTOFF
        mail.learn(raw, label)


def _bogofilter_online(stream, folder):
    folder.mkdir()
    command = ["bogofilter", "-C", "-d", folder]
    for label, raw in stream:
        judged = subprocess.run([*command, "-TT"], input=raw, capture_output=True, check=False)
        yield float(judged.stdout or 0.5), judged.returncode == 0
        output_of(*command, "-s" if label == "spam" else "-n", input=raw)


def online(data, scratch):
    def rows():
        for name in ("english", "chinese"):
            stream = _stream(data, name)
            spam = np.array([label == "spam" for label, _ in stream])
            for program, run in (("textnb", _textnb_online), ("bogofilter", _bogofilter_online)):
                scores, caught = map(np.array, zip(*run(stream, scratch / name), strict=True))
                cells = []
                for part in (slice(None), slice(len(stream) // 2, None)):
                    area = roc_auc_score(spam[part], scores[part])
                    cells += [
                        f"{100 * (1 - area):.3f}",
                        (caught & ~spam)[part].sum(),
                        (spam & ~caught)[part].sum(),
                    ]
                yield [name.title(), program, *cells]

    whole = ["(1−ROCA)%", "Good mail called spam", "Spam not caught"]
    print_table(["Mail", "Filter", *whole, "Second half: (1−ROCA)%", "Good", "Spam"], rows())


def speed(data, scratch):
    folder, model, socket = data / "mail" / "english", scratch / "model", scratch / "socket"
    ham, spam = folder / "ham", folder / "spam"
    files = [*ham.iterdir(), *spam.iterdir()]
    output_of(TEXTNB, "train", f"ham={ham}", f"spam={spam}", "-m", model)
    bogofilter = ["bogofilter", "-C", "-d", scratch, "-e"]
    for flag, place in (("-n", ham), ("-s", spam)):
        output_of(*bogofilter, flag, "-B", *place.iterdir())
    ours = seconds(lambda: output_of(TEXTNB, "classify", ham, spam, "-m", model, "-j", 2))
    theirs = seconds(lambda: output_of(*bogofilter, "-T", "-B", *files))
    raws = [file.read_bytes() for file in files[::30]]
    with subprocess.Popen(
        [TEXTNB, "mail", "serve", "--socket", socket, "-m", model], stderr=subprocess.DEVNULL
    ) as server:
        try:
            while not socket.exists() and server.poll() is None:
                time.sleep(0.05)
            spamc = median_ms(lambda raw: output_of("spamc", "-x", "-U", socket, input=raw), raws)
        finally:
            server.terminate()
    piped = [
        median_ms(lambda raw, command=command: output_of(*command, input=raw), raws[:30])
        for command in ([TEXTNB, "mail", "filter", "-m", model], [*bogofilter, "-p"])
    ]
    rows = [
        ["Classify the English mail, messages/s", f"{len(files) / ours:,.0f}", f"{len(files) / theirs:,.0f}"],
        ["One message through `spamc`, median", f"{spamc:.1f} ms", ""],
        ["One message through a new filter process, median", *(f"{ms:.0f} ms" for ms in piped)],
    ]
    print_table(["Work", "textnb", "bogofilter"], rows)
