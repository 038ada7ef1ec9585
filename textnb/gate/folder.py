"""A gate's folder: spam.model, which every group starts from, and gate.db, with what each has learned."""

import json
import sqlite3
from contextlib import closing, suppress
from pathlib import Path

from textnb import store
from textnb.bulk.reading import read
from textnb.core.document import Document
from textnb.core.progress import Progress
from textnb.disk.privacy import PRIVATE, restrict
from textnb.errors import ModelError, TextnbError, listed
from textnb.gate.messages import name_of, stored_document
from textnb.gate.records import Group, transaction
from textnb.gate.scoring import vector_of
from textnb.model.model import Model
from textnb.model.settings import EncoderSource, Functions, Settings
from textnb.model.shared import FileBackend, SharedModel
from textnb.model.training import train
from textnb.sources.inputs import Corpus
from textnb.sources.options import ReadOptions

MODEL, RECORDS = "spam.model", "gate.db"
# The example bot of release 1.1 kept its members here, beside a spam.model that has its lessons.
_OLD_RECORDS = "gate.json"


def prepare(folder: Path, encoder: EncoderSource) -> Model:
    """Make whatever the folder lacks, and return its base model."""
    settings = Settings(encoder=encoder)
    _make_private(folder)
    # This comes first, so that a folder with another program's gate.db is left as it was.
    with transaction(folder / RECORDS, create=True) as db:
        if not db.execute("SELECT 1 FROM settings").fetchone():
            db.execute("INSERT INTO settings VALUES ('encoder', '[]')")
            _adopt_members(folder / _OLD_RECORDS, Group(db, ""))
    base = _base_model(folder / MODEL, settings)
    # A gate that cannot load its encoder should fail now, and not at some message.
    vector_of(base, Document("hello"))
    with transaction(folder / RECORDS) as db:
        _match_vectors(db, base)
    return base


def _make_private(folder: Path) -> None:
    try:
        folder.mkdir(0o700, parents=True, exist_ok=True)
        names = [path.name for path in folder.iterdir()]
    except FileExistsError:
        raise ModelError(f"{folder} is a file. A gate needs a folder: give the name of a new one.") from None
    except OSError as error:
        raise ModelError(f"Cannot use the folder {folder}: {error.strerror}. Choose another.") from error
    # A folder that also serves something else, such as a project, keeps its permissions.
    if all(name.startswith((MODEL, RECORDS, _OLD_RECORDS, "intents.model")) for name in names):
        restrict(folder, PRIVATE)
    for name in (MODEL, _OLD_RECORDS):
        if not (folder / name).is_symlink():
            restrict(folder / name, PRIVATE)


def _base_model(path: Path, settings: Settings) -> Model:
    """A stored one stays as it is, so that a later release's starter set changes no gate's verdicts."""
    given = Functions(encoder=settings.encoder)
    if not (store.exists(path) and store.stored_kind(path)):
        corpus = Corpus(["starter:spam"], ReadOptions())
        starter = train(read(Model.empty(settings), corpus, Progress()), settings)
        with closing(store.ModelFile(path, create=True, closed=PRIVATE)) as file:
            # Another process may have been quicker, and then its model stays.
            FileBackend(file, ("text",), given).start_with(starter)
    model = SharedModel.load(path, ("text",), given).current()
    if "spam" not in model.labels or len(model.labels) < 2:
        raise ModelError(
            f"{path} has the labels {listed(model.labels)}, and a gate needs 'spam' and at least one more. "
            "Train it again, or delete it to start from starter:spam."
        )
    return model


def _adopt_members(path: Path, group: Group) -> None:
    """Trust those who had sent two good messages more than spam. If the file is unreadable, they earn it."""
    with suppress(OSError, ValueError, TypeError, LookupError, AttributeError, TextnbError):
        for member, standing in json.loads(path.read_bytes())[0].items():
            if standing >= 2 and member:
                group.use()
                group.trust(name_of("member", member))


def _match_vectors(db: sqlite3.Connection, base: Model) -> None:
    """Encode the lessons again if the base model has been replaced by one with another encoder, or none."""
    encoder = base.featurizer.encoder
    stored = json.loads(db.execute("SELECT value FROM settings WHERE name = 'encoder'").fetchone()[0])
    if (stored and encoder.matches(stored[0])) if encoder else not stored:
        return
    for id, content in db.execute("SELECT id, content FROM lessons").fetchall():
        vector = vector_of(base, stored_document(content))
        db.execute("UPDATE lessons SET vector = ? WHERE id = ?", [vector, id])
    signatures = json.dumps([encoder.signature()] if encoder else [])
    db.execute("UPDATE settings SET value = ? WHERE name = 'encoder'", [signatures])
