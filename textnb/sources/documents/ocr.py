"""From a picture's bytes to its words, with RapidOCR.

This runs only in the isolated process, where what the libraries print, log or set reaches nobody.
"""

import io
import os
from contextlib import closing
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from textnb.core import limits

if TYPE_CHECKING:
    from PIL.Image import Image

# Pillow knows others, and would start Ghostscript for one of them.
_FORMATS = ("PNG", "JPEG", "GIF", "BMP", "TIFF", "WEBP")
# A picture's size in pixels, at each step. Time grows with it, and lines can be found where they
# are too small to be read. By area, so that a long receipt or screenshot keeps its width.
_TO_GLANCE, _TO_FIND_LINES, _TO_READ = 200_000, 800_000, 4_000_000
# The detector takes sides that are multiples of this.
_GRID = 32
# How far the shades of blank paper vary, of 256.
_GRAIN = 8
_LEAST_CONFIDENCE = 0.5
_LINES_THAT_VOTE = 9
_MODELS = {
    "Det": "PP-OCRv6_det_small.onnx",
    "Cls": "ch_ppocr_mobile_v2.0_cls_mobile.onnx",
    "Rec": "PP-OCRv6_rec_small.onnx",
}


class Refusal(NamedTuple):
    reason: str


def first_page(data: bytes, is_pdf: bool) -> str | Refusal:
    """The lines of text in a picture or on a PDF's first page, from the top."""
    try:
        _engine()
    except ImportError as error:
        fix = "pip install --force-reinstall rapidocr onnxruntime opencv-python-headless"
        return Refusal(f'the "ocr" extra does not load ({error}). Run: {fix}')
    page = _rendered(data) if is_pdf else _decoded(data)
    return page if isinstance(page, Refusal) else "\n".join(_lines(page))


@cache
def _engine() -> Any:
    # One thread takes the least CPU time, and leaves the other cores to the other --jobs. Each thread
    # would also reserve memory, which counts towards the limit. Both are read on import.
    os.environ.update(OPENBLAS_NUM_THREADS="1", OPENCV_FOR_THREADS_NUM="1", ORT_DISABLE_TELEMETRY="1")
    import onnxruntime
    import rapidocr

    onnxruntime.disable_telemetry_events()
    # Given no path, RapidOCR downloads a model that it misses.
    folder = Path(rapidocr.__file__).with_name("models")
    return rapidocr.RapidOCR(
        params={
            **{f"{step}.model_path": str(folder / name) for step, name in _MODELS.items()},
            "EngineConfig.onnxruntime.intra_op_num_threads": 1,
            "EngineConfig.onnxruntime.inter_op_num_threads": 1,
            # Sizes are ours to choose.
            "Global.use_preprocess_img": False,
            "Global.use_vertical_padding": False,
            "Det.limit_side_len": _GRID,
            # The default misses small print. What is no text then fails _LEAST_CONFIDENCE.
            "Det.box_thresh": 0.3,
            # A batch is padded to its longest line.
            "Rec.rec_batch_num": 1,
        }
    )


def _rendered(data: bytes) -> "Image":
    import pypdfium2 as pdfium

    with closing(pdfium.PdfDocument(data)) as pdf, closing(pdf[0]) as page:
        width, height = page.get_size()
        image: Image = page.render(scale=(_TO_READ / (width * height)) ** 0.5).to_pil().convert("RGB")
    return image


def _decoded(data: bytes) -> "Image | Refusal":
    """The first frame as a viewer shows it, in RGB."""
    from PIL import Image, ImageOps, UnidentifiedImageError

    Image.MAX_IMAGE_PIXELS = None
    try:
        image: Image.Image = Image.open(io.BytesIO(data), formats=_FORMATS)
    except UnidentifiedImageError:
        return Refusal("the image is damaged, or of a kind that is not read. Save a copy as PNG or JPEG.")
    # A JPEG can be decoded at a half, a quarter or an eighth of its size, in far less time.
    image.draft("RGB", _size_within(image, _TO_READ // 2))
    if image.width * image.height > limits.PICTURE_PIXELS:
        return Refusal(
            f"the image is over the limit of {limits.PICTURE_PIXELS:,} pixels. Save a smaller copy."
        )
    if image.mode.startswith(("I", "F")):
        # Pillow would clip 16 bits to 8, which leaves all but black as white.
        image = image.convert("F")
        brightest: Any = image.getextrema()[1] or 1
        image = image.point(lambda value: value * (255 / brightest))
    # Converting makes a copy even where nothing changes, and a large picture leaves no room for one.
    if image.mode != (mode := "RGBA" if image.has_transparency_data else "RGB"):
        image = image.convert(mode)
    image = ImageOps.exif_transpose(image.resize(_size_within(image, _TO_READ)))
    return _flattened(image) if mode == "RGBA" else image


def _flattened(image: "Image") -> "Image":
    """On white, or on black if all that is drawn is light."""
    from PIL import Image

    on_white, on_black = (
        Image.alpha_composite(Image.new("RGBA", image.size, colour), image) for colour in ("white", "black")
    )
    has_dark = any(on_white.convert("L").histogram()[:160])
    return (on_white if has_dark else on_black).convert("RGB")


def _size_within(image: "Image", pixels: int) -> tuple[int, int]:
    scale = min(1, (pixels / (image.width * image.height)) ** 0.5)
    return max(1, round(image.width * scale)), max(1, round(image.height * scale))


def _lines(page: "Image") -> list[str]:
    import numpy as np
    from rapidocr.utils.process_img import get_rotate_crop_image

    if written := _without_margins(page):
        page = written
    elif not _boxes(page, _TO_GLANCE):
        # Most photos end here. A page gets no such glance, which would miss small print.
        return []
    boxes = _boxes(page, _TO_FIND_LINES)
    width, height = sum((np.ptp(box, axis=0) for box in boxes), np.zeros(2))
    if height > width:
        page = page.rotate(90, expand=True)
        boxes = _boxes(page, _TO_FIND_LINES)
    if not boxes:
        return []
    pixels = np.ascontiguousarray(np.asarray(page)[..., ::-1])  # OpenCV's order is blue, green, red.
    strips = [get_rotate_crop_image(pixels, box) for box in boxes]
    if _upside_down(strips):
        strips = [np.rot90(strip, 2) for strip in reversed(strips)]
    found = _engine().recognize_txt(strips)
    return [text for text, score in zip(found.txts, found.scores, strict=True) if score >= _LEAST_CONFIDENCE]


def _without_margins(page: "Image") -> "Image | None":
    """The written part of a page or screenshot. None for a photo, of which no shade covers a half."""
    grey = page.convert("L")
    counts = grey.histogram()
    near = [sum(counts[max(0, shade - _GRAIN) : shade + _GRAIN]) for shade in range(256)]
    if 2 * max(near) < sum(counts):
        return None
    paper = near.index(max(near))
    left, top, right, bottom = grey.point(lambda shade: abs(shade - paper) > 3 * _GRAIN).getbbox() or (0,) * 4
    right, bottom = min(page.width, right + _GRID), min(page.height, bottom + _GRID)
    return page.crop((max(0, left - _GRID), max(0, top - _GRID), right, bottom))


def _boxes(page: "Image", pixels: int) -> list[Any]:
    """The four corners of each line of text, as found in a copy of the page that has so many pixels."""
    import numpy as np

    width, height = (max(1, round(side / _GRID)) * _GRID for side in _size_within(page, pixels))
    found = _engine()(page.resize((width, height)), use_det=True, use_cls=False, use_rec=False)
    scale = np.array([page.width / width, page.height / height], np.float32)
    return [] if found.boxes is None else [box.astype(np.float32) * scale for box in found.boxes]


def _upside_down(strips: list[Any]) -> bool:
    """By a vote of the longest lines, since the model often errs on a single one."""
    longest = sorted(strips, key=lambda strip: -strip.shape[1])[:_LINES_THAT_VOTE]
    # It squeezes a line to four times its height, so it is shown no more than that.
    starts = [strip[:, : 4 * len(strip)] for strip in longest]
    votes = _engine().cls_and_rotate(starts)[1].cls_res
    return bool(sum(score if angle == "180" else -score for angle, score in votes) > 0)
