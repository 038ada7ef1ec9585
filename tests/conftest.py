import os
import signal
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from textnb.sources import isolation

pytest.register_assert_rewrite("support")
settings.register_profile(
    "quick", max_examples=40, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")
# A script's background job ignores SIGINT, and so would every process that a test starts and interrupts.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session", autouse=True)
def _no_real_accounts(tmp_path_factory):
    """No test may find the mail accounts or the keyring of whoever runs it."""
    with pytest.MonkeyPatch.context() as patch:
        for name in ("XDG_CONFIG_HOME", "XDG_DATA_HOME"):
            patch.setenv(name, str(tmp_path_factory.mktemp("xdg")))
        patch.setenv("PYTHON_KEYRING_BACKEND", "keyring.backends.fail.Keyring")
        yield


@pytest.fixture(scope="session", autouse=True)
def _no_ocr(tmp_path_factory):
    """Installed or not, the extra is missing, here and in each Python that a test starts."""
    folder = tmp_path_factory.mktemp("site")
    (folder / "sitecustomize.py").write_text("import sys\nsys.modules['rapidocr'] = None\n")
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(sys.modules, "rapidocr", None)
        patch.setenv("PYTHONPATH", str(folder), prepend=os.environ.get("PYTHONPATH") and os.pathsep)
        yield


@pytest.fixture
def with_ocr(monkeypatch, tmp_path_factory):
    """The extra, for a test that is marked `ocr`. Returns the folder of its cache, which starts empty."""
    monkeypatch.delitem(sys.modules, "rapidocr")
    if not find_spec("rapidocr"):
        pytest.skip("install the ocr extra")
    monkeypatch.setenv("PYTHONPATH", os.environ["PYTHONPATH"].partition(os.pathsep)[2])
    monkeypatch.setenv("XDG_CACHE_HOME", str(cache := tmp_path_factory.mktemp("cache")))
    # A reading process that an earlier test started cannot import it.
    isolation._stop()
    return cache / "textnb" / "ocr"


@pytest.fixture(scope="session")
def data():
    """The folder of public data sets."""
    if not os.environ.get("TEXTNB_DATA"):
        pytest.skip("set $TEXTNB_DATA to the folder of public data sets")
    return Path(os.environ["TEXTNB_DATA"])


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """With $TEXTNB_NO_SKIPS set, all data and servers are meant to be there, so a skip is a failure."""
    report = yield
    if report.skipped and os.environ.get("TEXTNB_NO_SKIPS"):
        report.outcome = "failed"
        report.longrepr = f"skipped: {report.longrepr}"
    return report


@pytest.fixture
def here(tmp_path, monkeypatch):
    """An empty current folder, and no model named by the environment."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("TEXTNB_MODEL", raising=False)
    return tmp_path


@pytest.fixture
def far(tmp_path):
    """An empty folder on another device."""
    if not Path("/dev/shm").is_dir() or Path("/dev/shm").stat().st_dev == tmp_path.stat().st_dev:
        pytest.skip("/dev/shm is not another device")
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        yield Path(folder)


@pytest.fixture
def coin(here):
    """coin.csv and its model, by which P(spam | "win") is 2/3."""
    from support import run, write_text  # Only now, so that its assertions are rewritten.

    run("train", write_text("coin.csv", "label,text\nspam,win win cash\nham,lunch\n"), "--textbook")
