import functools
from contextlib import ExitStack

import pytest
from mail.households import filled
from mail.samples import ImapBox, LocalBox, trained
from mail_servers import WITHOUT_EXTENSIONS, WITHOUT_MOVE_OR_IDLE, dovecot

_CAPABILITIES = {"imap": "", "imap-without-move": WITHOUT_MOVE_OR_IDLE, "imap-bare": WITHOUT_EXTENSIONS}


@pytest.fixture(scope="session")
def servers():
    """Each kind of server, started when first asked for."""
    with ExitStack() as stack:
        yield functools.cache(lambda kind: stack.enter_context(dovecot(_CAPABILITIES[kind])))


@pytest.fixture
def new_box(servers, tmp_path_factory, monkeypatch):
    def make(kind):
        if kind == "maildir":
            return LocalBox(tmp_path_factory.mktemp("home") / "Maildir")
        return ImapBox(servers(kind).account(monkeypatch))

    return make


@pytest.fixture(scope="session")
def _model_bytes(tmp_path_factory):
    path = tmp_path_factory.mktemp("trained") / "mail.model"
    trained(path)
    return path.read_bytes()


@pytest.fixture
def model(tmp_path, _model_bytes):
    """The file of a model that has learned ten of ham and ten of spam."""
    (tmp_path / "mail.model").write_bytes(_model_bytes)
    return tmp_path / "mail.model"


@pytest.fixture
def own_home(here, monkeypatch):
    monkeypatch.setenv("HOME", str(here))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(here / "config"))
    monkeypatch.delenv("XDG_DATA_HOME")
    monkeypatch.setenv("TEXTNB_MODEL", "ignored")


@pytest.fixture
def kind():
    return "maildir"


@pytest.fixture
def box(new_box, kind):
    return filled(new_box(kind))
