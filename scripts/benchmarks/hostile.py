"""Mails of 1 MB that are made to be slow, beside prose of that size."""

import base64
import sys
import time
from itertools import chain
from pathlib import Path
from statistics import mean

from benchmarks.common import print_table, text_set, usage_of

SIZE = 1_000_000
_PROSE = ("newsgroups", "reuters", "reviews-en", "news-zh")
_PLAIN = b"Subject: a\nContent-Type: text/plain; charset=utf-8\n\n"
_HTML = b"Subject: a\nContent-Type: text/html; charset=utf-8\n\n"
_MIXED = b"Subject: a\nContent-Type: multipart/mixed; boundary=b\n\n"
_CLASSES = [b"a%d" % n for n in range(500)]
_PROPERTIES = b"".join(
    b"%s:9px;" % name
    for name in b"top left right width height max-width max-height opacity color font".split()
)


def _filled(start, unit, end=b""):
    """`unit` over and over, each with its own number in place of any "#"."""
    room = SIZE - len(start) - len(end)
    if b"#" not in unit:
        return start + unit * (room // len(unit)) + end
    units = (unit.replace(b"#", b"%d" % n) for n in range(room // len(unit)))
    return start + b"".join(units)[:room] + end


def _levels(depth):
    level = b"Content-Type: multipart/mixed; boundary=b%d\n\n--b%d\n"
    return b"".join(level % (n, n) for n in range(depth))


def _attached_in_base64():
    raw = b"\n" + b"a b " * 14_000
    while len(raw) < SIZE * 3 / 4:
        raw = b"Content-Type: message/rfc822\nContent-Transfer-Encoding: base64\n\n" + base64.encodebytes(raw)
    return raw


def _names():
    return (b"Subject", b"From", b"Reply-To", b"X-Mailer", b"User-Agent")


MAILS = {
    "Combining marks": lambda: _PLAIN + ("a" + "\u0301" * 250_000 + "\u0316" * 250_000).encode(),
    "U+FDFA": lambda: _filled(_PLAIN, "\ufdfa".encode()),
    "One Han character": lambda: _filled(_PLAIN, "的".encode()),
    "Line breaks": lambda: _filled(_PLAIN, b"a\n"),
    "Links": lambda: _filled(_PLAIN, b"://a# "),
    "Half links": lambda: _filled(_PLAIN, b"://"),
    "<li><dd>": lambda: _filled(_HTML, b"<li><dd>"),
    "<option>": lambda: _filled(_HTML + b"<select>", b"<option>a"),
    "Attributes of one tag": lambda: _filled(_HTML + b"<p", b" a#", b">"),
    "One attribute, repeated": lambda: _filled(_HTML + b"<p", b" id", b">"),
    "Attributes of <body>": lambda: _filled(_HTML, b"<body a#>"),
    "<path/>": lambda: _filled(_HTML + b"<svg>", b'<path d="M0 0"/>'),
    "<o:p/>": lambda: _filled(_HTML, b"<p>x<o:p/></p>"),
    "Unclosed <span>": lambda: _filled(_HTML, b"<p><span>x</p>"),
    "< in a script": lambda: _filled(_HTML + b"<script>", b"if(i<n)"),
    "<div>": lambda: _filled(_HTML, b"<div>"),
    "<p>": lambda: _filled(_HTML, b"<p>x"),
    "Stray end tags, deep down": lambda: _filled(_HTML + b"<span>" * 999, b"</p>"),
    "Misnested formatting": lambda: _filled(
        _HTML, b"<font color=red><div><div><div></font></div></div></div>"
    ),
    "A long link left open": lambda: _filled(_HTML + b"<p><a href=" + b"a" * 500_000 + b">", b"<p>x"),
    "Entities": lambda: _filled(_HTML, b"&a"),
    "Hidden entities": lambda: _filled(_HTML + b"<p hidden>", b"&a"),
    "Comments": lambda: _filled(_HTML, b"<!>"),
    "Tags in a title": lambda: _filled(_HTML + b"<textarea>", b"<p>"),
    "Styles": lambda: _filled(_HTML, b'<p style="color:rgb(#,0,0);top:#px;font:#px a">x'),
    "Declarations": lambda: _filled(_HTML + b'<p style="', b"top:#;", b'">'),
    "Rules": lambda: _filled(_HTML + b"<style>", b"p .a#{color:red;top:#px;width:#px}"),
    "Selectors": lambda: _filled(_HTML + b"<style>", b"a,", b"a{top:0}"),
    "Selectors of one rule": lambda: _filled(_HTML + b"<style>", b"a b#,", b"a{%s}" % _PROPERTIES),
    "Rules of one element": lambda: _filled(
        _HTML + b"<style>%s{%s}</style>" % (b",".join(b"." + name for name in _CLASSES), _PROPERTIES),
        b'<p id=# class="%s">' % b" ".join(_CLASSES),
    ),
    "Classes": lambda: _filled(_HTML + b'<style>.a{top:0}</style><p class="', b"a# ", b'">'),
    "Nested parts": lambda: _levels(20_000)[:SIZE],
    "Lines within 99 levels": lambda: _filled(_levels(99), b"\n--b"),
    "Empty parts": lambda: _filled(_MIXED, b"--b\n\n#\n"),
    "HTML parts": lambda: _filled(_MIXED, b"--b\nContent-Type: text/html\n\n" + b"<p>#" * 150 + b"\n"),
    "Parts of unknown charset": lambda: _filled(_MIXED, b"--b\n\n" + b"\xb7\xa2\xc6\xb1" * 250 + b"\n"),
    "Long boundaries": lambda: _filled(
        _MIXED, b"--b\nContent-Type: multipart/mixed; boundary=#" + b"a" * 1_000 + b"\n\n"
    ),
    "Alternatives": lambda: _filled(
        _MIXED.replace(b"mixed", b"alternative") + b"--b\n\n", b"a#b ", b"\n--b\nContent-Type: text/html\n\na"
    ),
    "Messages within messages, in base64": _attached_in_base64,
    "Base64 padding": lambda: _filled(b"Content-Transfer-Encoding: base64\n\n", b"aa="),
    "Short headers": lambda: _filled(b"", b"To:\n", b"\na"),
    "Headers among stray lines": lambda: _filled(b"Subject: a\n", b"a:\nb\n", b"\na"),
    "Relays": lambda: _filled(b"", b"Received: from" + b" #.aa" * 250 + b"\n", b"\na"),
    "Encoded words": lambda: _filled(
        b"", b"".join(name + b":" + b"=?a#?Q?=B7?==?b#?B?t6?=" * 80 + b"\n" for name in _names()), b"\na"
    ),
    "Encoded file names": lambda: _filled(
        _MIXED, b"--b\nContent-Type: a/b; name=" + b'"' + b"=?a#?Q?a?==?b#?B?t6?=" * 40 + b'"\n\n'
    ),
    "Parameters": lambda: _filled(b"Content-Type: text/plain", b"; a=", b"; charset=a\n\na"),
    "Forged verdicts": lambda: _filled(b"Subject: a\n", b"X-Textnb:\n", b"\na"),
    "Carriage returns": lambda: _filled(b"Subject: a\n", b"a\r", b"\n\na"),
    "An invitation": lambda: _filled(b"Content-Type: text/calendar\n\n", b"URL:\\n\n"),
    "winmail.dat": lambda: _filled(b"Content-Type: application/ms-tnef\n\n\x78\x9f\x3e\x22", b"\0"),
}


def _measure(model, raw):
    """The least CPU time to judge, stamp and recognise the mail."""
    from textnb.mail import MailFilter
    from textnb.mail.sorting.identity import by_opening

    mail = MailFilter.load(model)
    mail.classify(_HTML + "<p>hello 你好".encode())
    times = []
    for _ in range(3):
        start = time.process_time()
        mail.stamp(raw)
        by_opening(raw)
        times.append(time.process_time() - start)
    return min(times)


def slow_mail(data, scratch):
    from textnb.mail import MailFilter

    mail = MailFilter()
    for label in ("ham", "spam"):
        for file in sorted((data / "mail" / "english" / label).iterdir())[:300]:
            mail.learn(file.read_bytes(), label)
    mail.save(scratch / "model")
    texts = {name: "\n".join(text_set(data, name, "train")[0][:10_000]).encode() for name in _PROSE}
    prose = {f"Prose: {name}": (_PLAIN + 2 * text)[:SIZE] for name, text in texts.items()}

    def rows():
        usual = []
        # A process of its own for each mail, without the memory of the peers that benchmark.py imports.
        command = sys.executable, "-m", __name__, scratch / "model"
        for name, raw in chain(prose.items(), ((name, make()) for name, make in MAILS.items())):
            used = usage_of(*command, input=raw, cwd=Path(__file__).parents[1])
            seconds = float(used.output)
            usual += [seconds] * (name in prose)
            ratios = ["", ""] if name in prose else [f"{seconds / t:.1f}" for t in (mean(usual), min(usual))]
            yield name, f"{1000 * seconds:.0f} ms", *ratios, f"{used.megabytes:.0f} MB"

    print_table(["Mail", "CPU time", "Times the mean prose", "Times the fastest", "Peak memory"], rows())


if __name__ == "__main__":
    print(_measure(sys.argv[1], sys.stdin.buffer.read()))
