"""From an encoder's name or folder to a function, in NumPy where that can run it."""

import importlib.util
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from textnb.core.progress import Progress
from textnb.errors import MissingExtraError, ModelError
from textnb.features.pretrained import hub
from textnb.features.pretrained.bert import UnsupportedError
from textnb.features.pretrained.light import LightEncoder, Recipe


@dataclass(frozen=True)
class Pretrained:
    encode: Callable[[list[str]], Any]
    # The hub's commit. A folder has none.
    revision: str | None

    def __call__(self, texts: list[str]) -> Any:
        return self.encode(texts)


def load(name: str, revision: str | None, download: bool, progress: Progress) -> Pretrained:
    if Path(name).is_absolute():
        fix = "Check the path." if download else "Put it back there, or train again."
        if not Path(name).is_dir():
            raise ModelError(f"The encoder in the folder {name} is missing. {fix}")
        return Pretrained(_run(Path(name), f"in the folder {name}", fix), None)
    folder = _found(name, revision, download, progress)
    fix = f"Delete {folder.parents[1]}, and train a model with it to download it anew."
    return Pretrained(_run(folder, name, fix), folder.name)


def _found(name: str, revision: str | None, download: bool, progress: Progress) -> Path:
    try:
        folder = hub.cached(name, revision)
    except ValueError as error:
        raise ModelError(f"The encoder {name} is neither a folder nor a model's name. Check it.") from error
    # Another program may have fetched only the transformer, and not the list of the steps that follow it.
    if folder and (not download or (folder / "modules.json").exists()):
        return folder
    if not download:
        wanted = f"{name}@{revision}" if revision else name
        raise ModelError(
            f"The model needs the encoder {wanted}, which is not on this machine. To download it, train any "
            "model with that as --encoder, such as one of starter:intents."
        )
    try:
        return hub.download(name, revision, progress, lambda folder: _check_runnable(folder, name))
    except (MissingExtraError, Warning):
        raise
    except Exception as error:
        if folder:
            return folder
        cause = str(error).partition("\n")[0].rstrip(".")
        raise ModelError(
            f"Cannot download the encoder {name}: {cause}. Check its name and the network."
        ) from error


def _check_runnable(folder: Path, name: str) -> None:
    try:
        Recipe(folder)
    except UnsupportedError as reason:
        _check_fallback(name, reason)


def _check_fallback(name: str, reason: UnsupportedError) -> None:
    if not importlib.util.find_spec("sentence_transformers"):
        raise MissingExtraError(
            f"The encoder {name} needs sentence-transformers, as {reason}. In the textnb checkout, run: "
            'pip install ".[sentence-transformers]"'
        ) from reason


def _run(folder: Path, name: str, fix: str) -> Callable[[list[str]], Any]:
    try:
        if not any((folder / file).is_file() for file in ("modules.json", "config.json")):
            raise FileNotFoundError("it has no modules.json or config.json")
        try:
            return LightEncoder(folder)
        except UnsupportedError as reason:
            _check_fallback(name, reason)
            return _with_pytorch(folder)
    except MissingExtraError:
        raise
    # Each layer of these libraries has errors of its own.
    except Exception as error:
        raise ModelError(f"The encoder {name} cannot be loaded: {str(error).rstrip('.')}. {fix}") from error


def _with_pytorch(folder: Path) -> Callable[[list[str]], Any]:
    """sentence-transformers runs no code of a model's own unless it is told to trust that."""
    from sentence_transformers import SentenceTransformer
    from transformers.utils import logging

    had_bars = logging.is_progress_bar_enabled()
    logging.disable_progress_bar()
    try:
        model = SentenceTransformer(str(folder), device="cpu", local_files_only=True)
    finally:
        if had_bars:
            logging.enable_progress_bar()
    return lambda texts: model.encode(texts, show_progress_bar=False)
