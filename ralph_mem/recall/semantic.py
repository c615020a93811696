"""Ranking by meaning with all-MiniLM-L6-v2. It needs the extra `semantic`."""

import hashlib
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from functools import cache
from pathlib import Path

from ralph_mem.errors import MissingExtraError, StorageError
from ralph_mem.model.memory import Memory
from ralph_mem.project.context import Project

try:
    import numpy as np
    import onnxruntime
    import tokenizers
    from numpy.typing import NDArray
except ImportError as error:
    raise MissingExtraError("Semantic search", "semantic") from error

_REPOSITORY = "Xenova/all-MiniLM-L6-v2"
_MAX_TOKENS = 256
_BATCH = 16
_BATCHES_PER_REPORT = 16
_MEANING_WEIGHT = 0.5
# Below this cosine, a memory that shares no word with the query is unrelated.
_RELATED = 0.25

Vectors = NDArray[np.float32]


def fused(
    project: Project, query: str, matches: list[tuple[float, Memory]], memories: Sequence[Memory]
) -> list[tuple[float, Memory]]:
    """The weighted sum of each memory's word match and its min-max scaled cosine."""
    if not memories:
        return []
    model = _model(project.settings.text("semantic_model"))
    texts = [f"{memory.title}\n{memory.content}" if memory.title else memory.content for memory in memories]
    cosines = _vectors(project, model, texts) @ model.embed([query])[0]
    low = min(float(cosines.min()), _RELATED)
    span = max(float(cosines.max()) - low, 1e-6)
    by_words = {memory: relevance for relevance, memory in matches}
    return [
        # Rounded, because a vector's last digits depend on the batch that it was made in.
        (round((1 - _MEANING_WEIGHT) * by_words.get(memory, 0.0) + _MEANING_WEIGHT * (cosine - low) / span, 4), memory)
        for cosine, memory in zip(cosines.tolist(), memories, strict=True)
        if cosine >= _RELATED or memory in by_words
    ]


class _Model:
    def __init__(self, network: Path, vocabulary: Path) -> None:
        self.name = f"{network}:{network.stat().st_size}"
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 3
        self._session = onnxruntime.InferenceSession(str(network), options, providers=["CPUExecutionProvider"])
        self._tokenizer = tokenizers.Tokenizer.from_file(str(vocabulary))
        self._tokenizer.enable_truncation(_MAX_TOKENS)
        self._tokenizer.enable_padding()

    def embed(self, texts: Sequence[str]) -> Vectors:
        encoded = self._tokenizer.encode_batch([text[: 20 * _MAX_TOKENS] for text in texts])
        tokens = np.array([each.ids for each in encoded], dtype=np.int64)
        mask = np.array([each.attention_mask for each in encoded], dtype=np.int64)
        inputs = {"input_ids": tokens, "attention_mask": mask, "token_type_ids": np.zeros_like(tokens)}
        states = self._session.run(None, {each.name: inputs[each.name] for each in self._session.get_inputs()})[0]
        sums = (states * mask[:, :, None]).sum(axis=1)
        return np.asarray(sums / np.linalg.norm(sums, axis=1, keepdims=True), dtype=np.float32)


@cache
def _model(folder: str) -> _Model:
    try:
        if not folder:
            return _Model(_downloaded("onnx/model.onnx"), _downloaded("tokenizer.json"))
        base = Path(folder).expanduser()
        network = base / "model.onnx" if (base / "model.onnx").exists() else base / "onnx/model.onnx"
        return _Model(network, base / "tokenizer.json")
    except Exception as error:  # The three libraries share no narrower class.
        raise StorageError(
            f"Cannot load the model from {folder or _REPOSITORY}: {str(error).splitlines()[0]}. "
            "Set semantic_model to a folder that holds model.onnx and tokenizer.json."
        ) from error


def _downloaded(name: str) -> Path:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    cached = try_to_load_from_cache(_REPOSITORY, name)
    return Path(cached if isinstance(cached, str) else hf_hub_download(_REPOSITORY, name))


def _vectors(project: Project, model: _Model, texts: Sequence[str]) -> Vectors:
    keys = [hashlib.sha256(f"{model.name}\0{text}".encode()).digest() for text in texts]
    known: dict[bytes, bytes] = {}
    with _vector_cache(project) as database:
        known.update(database.execute("SELECT key, vector FROM vectors"))
    # Texts of like length share a batch, so that little of it is padding.
    missing = sorted({(len(text), key, text) for key, text in zip(keys, texts, strict=True) if key not in known})
    step = _BATCH * _BATCHES_PER_REPORT
    for start in range(0, len(missing), step):
        if len(missing) > step:
            project.notify(f"Embedding memories: {start:,} of {len(missing):,}")
        made: list[tuple[bytes, bytes]] = []
        for first in range(start, min(start + step, len(missing)), _BATCH):
            _, batch_keys, batch = zip(*missing[first : first + _BATCH], strict=True)
            made += zip(batch_keys, (vector.tobytes() for vector in model.embed(batch)), strict=True)
        known.update(made)
        with _vector_cache(project) as database:
            database.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?)", made)
    return np.frombuffer(b"".join(known[key] for key in keys), dtype=np.float32).reshape(len(keys), -1)


@contextmanager
def _vector_cache(project: Project) -> Iterator[sqlite3.Connection]:
    """The cache, whose failures cost only time."""
    path = project.cache.file("vectors.db")
    create = "CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB)"
    try:
        database = sqlite3.connect(path or ":memory:")
        database.execute(create)
    except sqlite3.DatabaseError as error:
        if path and not isinstance(error, sqlite3.OperationalError):
            with suppress(OSError):
                path.unlink()
        database = sqlite3.connect(":memory:")
        database.execute(create)
    with suppress(sqlite3.DatabaseError), closing(database), database:
        yield database
