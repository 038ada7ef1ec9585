"""An encoder's files in the cache of the Hugging Face hub. Only `download` uses the network."""

import io
from collections.abc import Callable, Collection
from pathlib import Path, PurePosixPath
from typing import Any

from textnb.core.progress import Notice, Progress
from textnb.errors import import_extra

_WEIGHTS = (".safetensors", ".bin")
# Configuration and vocabularies. A repository's code is never fetched.
_SMALL = (".json", ".txt", ".model")
_OTHER_RUNTIMES = ("onnx", "openvino", "coreml")


def cached(name: str, revision: str | None) -> Path | None:
    """The folder of that revision, or else of the latest that was fetched. Its name is the commit's hash."""
    hub = _hub(name)
    for repository in _repositories(name):
        for file in ("modules.json", "config.json"):
            found = hub.try_to_load_from_cache(repository, file, revision=revision)
            # The weights come last, so a download that was cut short has none.
            if isinstance(found, str) and any(p.suffix in _WEIGHTS for p in Path(found).parent.rglob("*")):
                return Path(found).parent
    return None


def download(name: str, revision: str | None, progress: Progress, check: Callable[[Path], object]) -> Path:
    """`check` is given the folder once it has the configuration, and may raise to spare the rest."""
    hub = _hub(name)
    *likelier, last = _repositories(name)
    repository = next(filter(hub.repo_exists, likelier), last)
    files = _needed([file.rfilename for file in hub.model_info(repository, revision=revision).siblings])

    def fetch(file: str, told: Progress) -> Path:
        path = hub.hf_hub_download(repository, file, revision=revision, tqdm_class=_bar_for(told))
        return Path(path).parents[file.count("/")]

    configs = [file for file in files if file.endswith(("config.json", "modules.json", "transformers.json"))]
    if not configs:
        raise FileNotFoundError("it has no config.json")
    folder, *_ = [fetch(file, Progress()) for file in configs]
    check(folder)
    missing = [file for file in files if not (folder / file).exists()]
    urls = (hub.hf_hub_url(repository, file, revision=revision) for file in missing)
    size = sum(hub.get_hf_file_metadata(url).size or 0 for url in urls)
    if missing:
        message = f"Downloading the encoder {name}, {size / 1e6:,.0f} MB, into {folder.parents[2]}."
        progress.tell(Notice("note", message))
    with progress.stage("Downloading", size):
        for file in missing:
            fetch(file, progress)
    return folder


def _hub(name: str) -> Any:
    return import_extra("huggingface_hub", "semantic", f"The encoder {name}")


def _repositories(name: str) -> list[str]:
    """sentence-transformers lets its own models go by their last name."""
    return [name] if "/" in name else [f"sentence-transformers/{name}", name]


def _needed(files: Collection[str]) -> list[str]:
    """One copy of the weights, of the many that a repository may hold. The main ones come last."""
    paths = [path for path in map(PurePosixPath, files) if path.parts[0] not in _OTHER_RUNTIMES]
    safe = [path for path in paths if path.suffix == ".safetensors"]
    pickled = [path for path in paths if path.match("pytorch_model*.bin")]
    weights = safe + [path for path in pickled if path.parent not in {each.parent for each in safe}]
    small = [path for path in paths if path.suffix in _SMALL]
    return [*map(str, small + sorted(weights, key=lambda path: -len(path.parts)))]


def _bar_for(progress: Progress) -> type:
    """The hub reports to a class like tqdm's."""
    from tqdm import tqdm

    class Bar(tqdm):  # type: ignore[misc]
        # tqdm would leave a thread running, and a process with threads cannot safely fork.
        monitor_interval = 0

        def __init__(self, **options: Any) -> None:
            super().__init__(**options | {"file": io.StringIO()})

        def update(self, n: float = 1) -> None:
            progress.advance(int(n))

        def update_transfer(self, n: float = 1) -> None:
            """Without this, the hub opens a second bar, and the same bytes would count twice."""

        def set_transfer_postfix_str(self, *_: Any, **__: Any) -> None:
            """The hub calls this on a bar that has `update_transfer`."""

    return Bar
