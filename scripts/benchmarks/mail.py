"""Mail: accuracy and speed beside bogofilter."""

import email
import email.policy
import html
import re
import subprocess
import time

import numpy as np
from sklearn.metrics import roc_auc_score

from benchmarks.common import TEXTNB, median_ms, output_of, print_table, seconds
from textnb.bayes.cutoffs import SPAM_CUTOFF
from textnb.features.mail import parse_message
from textnb.mail import MailFilter


def _stream(data, name):
    lines = (data / "mail" / f"{name}.order.tsv").read_text().splitlines()
    return [(label, (data / "mail" / path).read_bytes()) for label, path in map(str.split, lines)]


def _is_called_spam(p):
    """A repeat is judged by its score, and not by the label that it was taught."""
    return p.probabilities.get("spam", 0) >= SPAM_CUTOFF if p.taught else p.label == "spam"


def _textnb_online(stream, _):
    mail = MailFilter()
    for label, raw in stream:
        p = mail.classify(raw)
        score = p.probabilities["spam"] if len(p.probabilities) == 2 else 0.5
        yield score, _is_called_spam(p)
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


# Where training ends in each stream. The constants were chosen at other places.
_CUTS = (("english", 2_500), ("english", 4_000), ("chinese", 3_000))
_TESTED = 1_000


def _learned(messages):
    mail = MailFilter()
    for label, raw in messages:
        mail.learn(raw, label)
    return mail


def _called_spam(mail, raws):
    return 100 * np.mean([*map(_is_called_spam, map(mail.classify, raws))])


def _of(messages, label):
    return [raw for given, raw in messages if given == label]


def _caught_and_lost(mail, tested):
    return [_called_spam(mail, _of(tested, label)) for label in ("spam", "ham")]


def _topic(label, raw):
    """Good mail goes under the name of its mailing list."""
    return dict(parse_message(raw).fields).get("list", label) if label == "ham" else label


def thin(data, _):
    streams = {name: _stream(data, name) for name in ("english", "chinese")}

    def row(good, spam):
        results = []
        for name, cut in _CUTS:
            before = streams[name][:cut]
            latest = [(k, raw) for k, n in (("ham", good), ("spam", spam)) for raw in _of(before, k)[-n:]]
            results.append(_caught_and_lost(_learned(latest), streams[name][cut : cut + _TESTED]))
        return [good, spam, *(f"{share:.1f}%" for share in np.mean(results, axis=0))]

    sizes = ((600, 25), (50, 600), (50, 50), (600, 600))
    print_table(["Good mail", "Spam", "Spam caught", "Good mail lost"], (row(*pair) for pair in sizes))


def topics(data, _):
    stream = _stream(data, "english")

    def rows():
        for cut in (2_500, 4_000):
            for two in (stream[:cut], stream[cut - 1_000 : cut]):
                many = [(_topic(label, raw), raw) for label, raw in two]
                for messages in (two, many):
                    shares = _caught_and_lost(_learned(messages), stream[cut : cut + _TESTED])
                    yield [cut, len(two), len(dict(messages)), *(f"{share:.1f}%" for share in shares)]

    print_table(["Before message", "Mails learned", "Labels", "Spam caught", "Good mail lost"], rows())


_AS_IT_CAME = email.policy.compat32.clone(max_line_length=0)
_HIDING = {
    "None": "",
    "Not hidden, for comparison": "<p>{}</p>",
    "display:none": '<div style="display:none">{}</div>',
    "A tiny font": '<span style="font-size:1px">{}</span>',
    "The background's colour": '<table bgcolor="white"><tr><td><font color="#fff">{}</font></table>',
    "Off the screen, by a class": '<style>.z{{position:absolute;left:-9999px}}</style><p class="z">{}</p>',
}


def padding(data, _):
    """Each HTML spam of the second half gets the text of good mail, where its reader cannot see it."""
    stream = _stream(data, "english")
    first, second = stream[: len(stream) // 2], stream[len(stream) // 2 :]
    mail, texts = _learned(first), [parse_message(raw).text[:2_000] for raw in _of(first, "ham")]
    messages = map(email.message_from_bytes, _of(second, "spam"))
    pages = [message for message in messages if message.get_content_type() == "text/html"]

    def padded(number, page, hiding):
        text, body = " ".join(texts[3 * number : 3 * number + 3]).encode(), page.get_payload(decode=True)
        head = re.split(rb"\n\r?\n", page.as_bytes(policy=_AS_IT_CAME))[0]
        head = re.sub(rb"(?im)^content-(type|transfer-encoding):", rb"X-Was-\1:", head) + b"\n"
        kind = f"Content-Type: text/html; charset={page.get_content_charset('')}\n\n".encode()
        if hiding is not None:
            return head + kind + hiding.format(html.escape(text.decode())).encode("ascii", "ignore") + body
        parts = b"--=_\n\n%s\n--=_\n%s%s\n--=_--\n" % (text, kind, body)
        return head + b'Content-Type: multipart/alternative; boundary="=_"\n\n' + parts

    def rows():
        for name, hiding in (_HIDING | {"The plain alternative": None}).items():
            yield name, f"{_called_spam(mail, (padded(*pair, hiding) for pair in enumerate(pages))):.1f}%"

    print_table(["Padding", f"Caught, of {len(pages)} HTML spams"], rows())
