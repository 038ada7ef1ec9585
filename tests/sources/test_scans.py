import io
import random
import shutil
import struct
import subprocess
import sys
import zlib
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageOps
from sources.packing import zipped
from sources.reading import corpus, inputs, write
from support import records, run

from textnb.content.files import Source
from textnb.core import limits
from textnb.sources.preview import preview

TEXT = "Electricity bill for March\nPlease pay the amount due\nThank you"
INVOICE = Path(__file__).with_name("invoice.png")


def page(text=TEXT, size=(420, 160), font_size=26):
    image = Image.new("L", size, "white")
    ImageDraw.Draw(image).multiline_text((20, 20), text, font_size=font_size, spacing=16)
    return image


def saved(image, format="PNG", **options):
    image.save(stream := io.BytesIO(), format, **options)
    return stream.getvalue()


def ink(colour):
    image = Image.new("RGBA", page().size, colour)
    image.putalpha(ImageOps.invert(page()))
    return image


def mirrored_by_exif():
    exif = Image.Exif()
    exif[0x0112] = 5
    return saved(page().transpose(Image.Transpose.TRANSPOSE), "JPEG", exif=exif)


def stating_size(width, height):
    data = saved(page())
    header = b"IHDR" + struct.pack(">II", width, height) + data[24:29]
    return data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:]


def previewed(path, **options):
    return preview(Source.named(str(path)), 1000, None, **options)


WAYS = {
    "scan.pdf": lambda: saved(page(), "PDF", save_all=True, append_images=[page("Second page")]),
    "pages.tif": lambda: saved(page(), "TIFF", save_all=True, append_images=[page("Second page")]),
    "left.png": lambda: saved(page().rotate(90, expand=True)),
    "right.webp": lambda: saved(page().rotate(270, expand=True), "WEBP"),
    "upside-down.bmp": lambda: saved(page().rotate(180), "BMP"),
    "exif.jpg": mirrored_by_exif,
    "black-ink.png": lambda: saved(ink("black")),
    "white-ink.png": lambda: saved(ink("white")),
    "16-bit.png": lambda: saved(Image.fromarray(np.asarray(page(), np.uint16) * 200 + 5000)),
    "small-print": lambda: saved(page(size=(1240, 1754), font_size=16), "GIF"),
    "in.zip": lambda: zipped({"a.png": saved(page())}),
}


@pytest.mark.ocr
def test_a_page_gives_the_same_words_however_it_is_saved(with_ocr, tmp_path):
    texts = {name: inputs(write(tmp_path / name, make())).texts for name, make in WAYS.items()}
    assert texts == {name: [TEXT] for name in WAYS}


@pytest.mark.ocr
def test_commands_read_chinese_and_leave_out_a_labelled_picture_with_no_words(with_ocr, here):
    write(here / "kinds/bill/a.png", saved(page()))
    write(here / "kinds/bill/b.png", saved(page("")))
    write(here / "kinds/invoice/a.txt", "增值税发票")
    assert "b.png: the file has no text and is left out" in corpus(here / "kinds").said("warning")
    run("train", "kinds", "--textbook")
    assert records("classify", INVOICE)[0]["label"] == "invoice"
    assert previewed(INVOICE).text.replace(" ", "") == "增值税电子普通发票\n价税合计Total128.00"


@pytest.mark.ocr
def test_a_content_is_read_once_and_the_cache_is_private_and_bounded(with_ocr, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "CACHED_SCANS", 1)
    path = write(tmp_path / "a.png", saved(page()))
    skipped = previewed(path, ocr=False)
    assert (skipped.text, skipped.problem, skipped.needs_ocr) == ("", None, True)
    assert previewed(path).text == TEXT
    cached = previewed(shutil.copy(path, tmp_path / "b.png"), ocr=False)
    assert (cached.text, cached.needs_ocr) == (TEXT, False)

    (entry,) = with_ocr.iterdir()
    assert not (with_ocr.stat().st_mode | entry.stat().st_mode) & 0o077
    assert b"bill" not in entry.read_bytes()
    with pytest.raises(zlib.error):
        zlib.decompress(entry.read_bytes())
    entry.write_bytes(entry.read_bytes()[:-3])
    assert previewed(path).text == TEXT

    previewed(INVOICE)
    assert (previewed(path, ocr=False).needs_ocr, previewed(INVOICE, ocr=False).needs_ocr) == (True, False)


@pytest.mark.ocr
def test_a_bad_picture_is_named_and_the_batch_goes_on_in_silence(with_ocr, tmp_path, capfd):
    bad = {
        "limit of 36,000,000 pixels": stating_size(100_000, 100_000),
        "truncated": saved(page())[:900],
        "damaged": random.Random(0).randbytes(3000),
    }
    paths = [write(tmp_path / f"{number}.png", data) for number, data in enumerate(bad.values())]
    *failures, good = inputs(*paths, write(tmp_path / "good.png", saved(page()))).items
    assert all(cause in failure.message for cause, failure in zip(bad, failures, strict=True))
    assert good.text == TEXT
    assert capfd.readouterr() == ("", "")


def test_without_the_extra_each_scan_fails_and_one_says_what_to_install(coin, here):
    names = "a.png", "b.jpg", "c.pdf"
    for name in names:
        page().save(here / name)
        found = previewed(here / name, ocr=False)
        assert (found.lacks_extra, found.needs_ocr) == (True, False)
    done = subprocess.run(
        [sys.executable, "-m", "textnb", "classify", *names], capture_output=True, text=True
    )
    assert (done.returncode, done.stderr.count("Error"), done.stderr.count("pip install")) == (1, 3, 1)
