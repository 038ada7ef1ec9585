"""Runs a BERT model of sentence-transformers as that library would, with no PyTorch."""

import json
import threading
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

from textnb.core.cores import usable_cores
from textnb.errors import import_extra
from textnb.features.pretrained.bert import Bert, Singles, UnsupportedError
from textnb.features.pretrained.subwords import tokenizer_of

# Larger batches are no quicker, and share out less evenly.
_TOKENS_A_BATCH = 512
_POOLINGS = {"mean": lambda tokens: tokens.mean(axis=0), "cls": lambda tokens: tokens[0]}
# How versions of sentence-transformers before 6 name them.
_POOLING_FLAGS = {"pooling_mode_mean_tokens": "mean", "pooling_mode_cls_token": "cls"}
# The values that are run here, for the settings that change a vector. The first holds where a file has none.
_SUPPORTED: dict[str, dict[str, list[Any]]] = {
    "config.json": {
        "hidden_act": ["gelu"],
        "position_embedding_type": ["absolute"],
        "is_decoder": [False],
        "auto_map": [None],
    },
    "config_sentence_transformers.json": {
        "model_type": ["SentenceTransformer"],
        "default_prompt_name": [None],
        "truncate_dim": [None],
    },
    "sentence_bert_config.json": {
        "transformer_task": ["feature-extraction"],
        "modality_config": [{"text": {"method": "forward", "method_output_name": "last_hidden_state"}}],
        "module_output_name": ["token_embeddings"],
    },
    "tokenizer_config.json": {
        "tokenizer_class": [
            "BertTokenizer",
            "BertTokenizerFast",
            "PreTrainedTokenizerFast",
            "TokenizersBackend",
        ],
        "truncation_side": ["right"],
    },
}
# The number of BLAS's threads is a setting of the whole process, so one caller at a time may change it.
_ALL_CORES = threading.Lock()


class Recipe:
    """What a folder's configuration says to do. Raises UnsupportedError unless all of it can be done here."""

    def __init__(self, folder: Path) -> None:
        files = {name: _read(folder / name) for name in _SUPPORTED}
        self.config, own = files["config.json"], files["sentence_bert_config.json"]
        self.tokenizer_config = files["tokenizer_config.json"]
        if self.config.get("model_type") != "bert":
            raise UnsupportedError(f"its type is {self.config.get('model_type')}, not bert")
        for name, settings in _SUPPORTED.items():
            for key, values in settings.items():
                if files[name].get(key, values[0]) not in values:
                    raise UnsupportedError(f"its {key} is {files[name][key]}")
        known = {"max_seq_length", "do_lower_case", *_SUPPORTED["sentence_bert_config.json"]}
        if unknown := [key for key, value in own.items() if value and key not in known]:
            raise UnsupportedError(f"it sets {unknown[0]}")
        self.pool = _POOLINGS[_pooling(folder)]
        self.lower_case = bool(own.get("do_lower_case"))
        positions = self.config["max_position_embeddings"]
        most = own.get("max_seq_length") or self.tokenizer_config.get("model_max_length") or positions
        self.most_tokens = int(min(most, positions))


class LightEncoder:
    """From texts to their vectors, whose length is left for the caller to normalize."""

    def __init__(self, folder: Path) -> None:
        self._recipe = recipe = Recipe(folder)
        for name in ("model.safetensors", "tokenizer.json"):
            if not (folder / name).is_file():
                raise UnsupportedError(f"it has no {name}")
        self._bert = Bert(recipe.config, folder / "model.safetensors")
        self._tokenize = tokenizer_of(_tokenizer_spec(folder, recipe), recipe.most_tokens)

    def __call__(self, texts: list[str]) -> Singles:
        ids = self._tokenize(texts)
        order = sorted(range(len(ids)), key=lambda n: len(ids[n]))
        batches = [*_batches([ids[n] for n in order])]
        return np.concatenate(self._on_all_cores(batches))[np.argsort(order)]

    def _on_all_cores(self, batches: list[list[list[int]]]) -> list[Singles]:
        """A batch for each core is quicker than BLAS's own threads, which leave the other steps on one."""
        if len(batches) == 1 or not _ALL_CORES.acquire(blocking=False):
            return [*map(self._pooled, batches)]
        try:
            limited = import_extra("threadpoolctl", "semantic", "An encoder").threadpool_limits
            with limited(1, "blas"), ThreadPoolExecutor(usable_cores()) as threads:
                return [*threads.map(self._pooled, batches)]
        finally:
            _ALL_CORES.release()

    def _pooled(self, batch: Sequence[Sequence[int]]) -> Singles:
        return np.array([*map(self._recipe.pool, self._bert.token_vectors(batch))])


def _batches(texts: list[list[int]]) -> Iterator[list[list[int]]]:
    start = tokens = 0
    for end, ids in enumerate(texts, 1):
        tokens += len(ids)
        if tokens >= _TOKENS_A_BATCH or end == len(texts):
            yield texts[start:end]
            start, tokens = end, 0


def _read(path: Path) -> Any:
    return json.loads(path.read_bytes()) if path.is_file() else {}


def _pooling(folder: Path) -> str:
    modules = _read(folder / "modules.json")
    steps = [module["type"].rpartition(".")[2] for module in modules]
    if (
        steps not in (["Transformer", "Pooling"], ["Transformer", "Pooling", "Normalize"])
        or not all(module["type"].startswith("sentence_transformers.") for module in modules)
        or modules[0]["path"]
    ):
        raise UnsupportedError("its modules are not just a transformer and a pooling")
    config: Mapping[str, Any] = _read(folder / modules[1]["path"] / "config.json")
    flags = [key for key, value in config.items() if key.startswith("pooling_mode_") and value]
    mode = str(config.get("pooling_mode") or " and ".join(_POOLING_FLAGS.get(key, key) for key in flags))
    if mode not in _POOLINGS:
        raise UnsupportedError(f"its pooling is {mode or 'not given'}")
    return mode


def _tokenizer_spec(folder: Path, recipe: Recipe) -> dict[str, Any]:
    spec: dict[str, Any] = _read(folder / "tokenizer.json")
    config = recipe.tokenizer_config
    # For this class, transformers goes by tokenizer_config.json, whatever tokenizer.json says.
    if config.get("tokenizer_class", "BertTokenizer").startswith("Bert"):
        if "continuing_subword_prefix" not in spec["model"]:
            raise UnsupportedError("its BertTokenizer has no WordPiece vocabulary")
        spec["normalizer"] = {
            "type": "BertNormalizer",
            "clean_text": True,
            "handle_chinese_chars": config.get("tokenize_chinese_chars", True),
            "strip_accents": config.get("strip_accents"),
            "lowercase": config.get("do_lower_case", True),
        }
    if recipe.lower_case:
        steps = [{"type": "Lowercase"}, spec["normalizer"]]
        spec["normalizer"] = {"type": "Sequence", "normalizers": [step for step in steps if step]}
    return spec
