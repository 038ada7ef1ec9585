"""A model and its deltas to the plain data of a model file, and back. See docs/how-it-works.md."""

import json
import struct
from dataclasses import replace
from typing import Any

import numpy as np

from textnb.bayes.calibration import Calibration
from textnb.bayes.one_against_rest import USUAL_COEFFICIENTS
from textnb.bayes.scoring import Formula
from textnb.bayes.tuning import Tuning
from textnb.bayes.variants import PRIORS, VARIANTS
from textnb.core.arrays import KEY_BITS, Entries, low_bits
from textnb.core.labels import EVERY
from textnb.features.versions import VERSIONS
from textnb.model.model import BLENDS, Model
from textnb.model.off_topic import Ordinary
from textnb.model.settings import Functions, Settings
from textnb.model.state import Delta, State
from textnb.model.strategies import OneLabel, strategy_for
from textnb.model.sums import Vocabulary
from textnb.store import Snapshot, check_known

# A journal record: how many cells, ledger rows and bytes of words it holds; those; its labels as JSON.
# The parts that format 1 lacks are in that JSON too, if there are any.
_SIZES = struct.Struct("<3Q")
_LEDGER_ROW = np.dtype([("identity", "<u8"), ("label", "<i4"), ("taught", "<i4"), ("copies", "<i8")])
_METADATA = (
    "settings features columns signature revision logistic char_ngrams labels formula calibration estimate "
    "merged ordinary"
)


def snapshot_of(model: Model) -> Snapshot:
    state, tuning = model.state.compacted(), model.tuning
    metadata: dict[str, Any] = {
        "settings": model.settings.metadata(),
        "char_ngrams": model.featurizer.char_ngrams,
        "labels": state.names,
        "formula": tuning.formula._asdict(),
        "calibration": tuning.calibration.metadata(),
        "estimate": {"accuracy": tuning.accuracy, "sample": tuning.sample},
        "refinement": None,
    }
    if model.format > 1:
        metadata |= {"features": model.featurizer.version.number, "columns": model.table_columns}
        metadata["estimate"]["threshold"] = tuning.threshold
    if merged := model.featurizer.merged_versions:
        metadata["merged"] = [version.number for version in merged]
    if tuning.accuracy is not None and tuning.accuracy_with_repeats is not None:
        metadata["estimate"]["accuracy_with_repeats"] = tuning.accuracy_with_repeats
    if encoder := model.featurizer.encoder:
        metadata["signature"] = encoder.signature()
        if revision := encoder.revision():
            metadata["revision"] = revision
    if model.multi_label:
        fitted = tuning.logistic or {EVERY: USUAL_COEFFICIENTS}
        metadata["logistic"] = [pair for pair in fitted.items() if pair[0] in (EVERY, *model.labels)]
    arrays = state.arrays() | {"sealed": model.pruned_ids}
    for name, blend in model.blends.items():
        metadata[name], more = blend.stored(name)
        arrays |= more
    if model.ordinary:
        metadata["ordinary"], more = model.ordinary.stored()
        arrays |= more
    return Snapshot(model.settings.kind, metadata, arrays, model.learned, model.format)


def model_of(snapshot: Snapshot, given: Functions, name: str) -> Model:
    metadata, arrays = snapshot.metadata, snapshot.arrays
    version, formula, calibration = metadata.get("features", 1), metadata["formula"], metadata["calibration"]
    check_known(name, "feature version", [version, *metadata.get("merged", ())], [*VERSIONS])
    check_known(name, "part", metadata, [*_METADATA.split(), *BLENDS])
    tuned = Formula._fields + Calibration._fields + Tuning._fields
    check_known(name, "setting", [*formula, *calibration, *metadata["estimate"]], tuned)
    check_known(name, "setting", [formula["variant"], formula["prior"]], [*VARIANTS, *PRIORS])
    settings = Settings.of_metadata(metadata["settings"], given, name)
    # An encoder that the caller gives under another name has revisions of its own.
    if settings.encoder == metadata["settings"].get("encoder"):
        settings = replace(settings, revision=metadata.get("revision"))
    featurizer = settings.featurizer(metadata["char_ngrams"], VERSIONS[version])
    featurizer = replace(
        featurizer, merged_versions=(*map(VERSIONS.__getitem__, metadata.get("merged", ())),)
    )
    if settings.encoder:
        featurizer = replace(featurizer, encoder=settings.new_encoder(metadata["signature"]))
    # No checksum covers the file's own number of its format.
    format = 2 if "features" in metadata else 1
    logistic = dict(metadata["logistic"]) if "logistic" in metadata else None
    model = Model(
        settings,
        featurizer,
        strategy_for(settings),
        Tuning(Formula(**formula), Calibration(**calibration), **metadata["estimate"], logistic=logistic),
        State.from_arrays(metadata["labels"], arrays),
        {
            key: blend.restored(key, metadata[key], arrays)
            for key, blend in BLENDS.items()
            if metadata.get(key)
        },
        arrays["sealed"],
        snapshot.learned,
        format,
        table_columns=metadata.get("columns", {}),
        ordinary=Ordinary.restored(metadata["ordinary"], arrays) if "ordinary" in metadata else None,
    )
    # Release 1.0 scored mail in one stage, and read no titles.
    return model if format > 1 else replace(model, strategy_type=OneLabel, reads_titles=False)


def record_of_delta(delta: Delta) -> bytes:
    features = delta.parts["features"]
    cells = (features.keys | features.labels.astype(np.uint64)).astype("<u8")
    ledgers = []
    for name in ("copies", "taught"):
        ledgers.append(rows := np.zeros(len(delta.parts[name].keys), _LEDGER_ROW))
        rows["identity"], rows["label"], rows[name] = delta.parts[name]
    # In the order of the text, the words would be the text.
    words = bytes(Vocabulary(delta.parts["words"].values.tobytes()).among(None))
    sizes = _SIZES.pack(len(cells), sum(map(len, ledgers)), len(words))
    arrays = (cells, *ledgers, features.values.astype("<i4"))
    more = {
        name: [part.tolist() for part in entries]
        for name, entries in delta.parts.items()
        if name not in ("features", "copies", "taught", "words") and entries.values.any()
    }
    ending = json.dumps({"labels": delta.labels, **more} if more else delta.labels, separators=(",", ":"))
    return b"".join([sizes, *(a.tobytes() for a in arrays), words, ending.encode()])


def delta_of_record(record: bytes) -> Delta:
    n_cells, n_rows, n_bytes = _SIZES.unpack_from(record)
    cells = np.frombuffer(record, "<u8", n_cells, _SIZES.size)
    rows = np.frombuffer(record, _LEDGER_ROW, n_rows, _SIZES.size + cells.nbytes)
    counts = np.frombuffer(record, "<i4", n_cells, _SIZES.size + cells.nbytes + rows.nbytes)
    rest = record[_SIZES.size + cells.nbytes + rows.nbytes + counts.nbytes :]
    parts = {name: Entries(rows["identity"], rows["label"], rows[name]) for name in ("copies", "taught")}
    parts["features"] = Entries(cells & KEY_BITS, low_bits(cells), counts)
    ending = json.loads(rest[n_bytes:])
    labels, more = (ending, {}) if isinstance(ending, list) else (ending.pop("labels"), ending)
    for name, (keys, columns, values) in more.items():
        parts[name] = Entries(np.array(keys, np.uint64), np.array(columns), np.array(values))
    return Delta(labels, parts | {"words": Vocabulary(rest[:n_bytes]).entries()})
