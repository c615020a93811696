"""Texts as vectors, by all-MiniLM-L6-v2. It needs the extra `semantic`."""

import hashlib
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from functools import cache
from pathlib import Path

from ralph_mem.files.cache import Database
from ralph_mem.model.errors import MissingExtraError, StorageError, Warn

try:
    import numpy as np
    import onnxruntime
    import tokenizers
    from numpy.typing import NDArray
except ImportError as error:
    raise MissingExtraError("Semantic search", "semantic") from error

_REPOSITORY = "Xenova/all-MiniLM-L6-v2"
_MAX_TOKENS = 256
_MAX_CHARACTERS = 20 * _MAX_TOKENS
_BATCH = 16
_TEXTS_PER_REPORT = 256
_BUSY_SECONDS = 5.0
_CREATE = "CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB)"

Vectors = NDArray[np.float32]


class Model:
    def __init__(self, network: Path, vocabulary: Path) -> None:
        self.name = f"{network}:{network.stat().st_size}"
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 3
        self._session = onnxruntime.InferenceSession(str(network), options, providers=["CPUExecutionProvider"])
        self._tokenizer = tokenizers.Tokenizer.from_file(str(vocabulary))
        self._tokenizer.enable_truncation(_MAX_TOKENS)
        self._tokenizer.enable_padding()

    def embed(self, texts: Sequence[str]) -> Vectors:
        """A vector of length 1 for each text."""
        readable = [text[:_MAX_CHARACTERS].encode(errors="replace").decode() for text in texts]
        encoded = self._tokenizer.encode_batch(readable)
        tokens = np.array([each.ids for each in encoded], dtype=np.int64)
        mask = np.array([each.attention_mask for each in encoded], dtype=np.int64)
        inputs = {"input_ids": tokens, "attention_mask": mask, "token_type_ids": np.zeros_like(tokens)}
        states = self._session.run(None, {each.name: inputs[each.name] for each in self._session.get_inputs()})[0]
        sums = (states * mask[:, :, None]).sum(axis=1)
        return np.asarray(sums / np.linalg.norm(sums, axis=1, keepdims=True), dtype=np.float32)


@cache
def load_model(folder: str, *, may_download: bool) -> Model:
    """The model in `folder`, or without one, in the hub's cache."""
    try:
        if not folder:
            return Model(_hub_file("onnx/model.onnx", may_download), _hub_file("tokenizer.json", may_download))
        base = Path(folder).expanduser()
        network = base / "model.onnx"
        if not network.exists():
            network = base / "onnx/model.onnx"
        return Model(network, base / "tokenizer.json")
    except Exception as error:  # The three libraries share no narrower class.
        raise StorageError(
            f"Cannot load the model from {folder or _REPOSITORY}: {str(error).splitlines()[0]}. "
            "Set semantic_model to a folder that holds model.onnx and tokenizer.json."
        ) from error


def _hub_file(name: str, may_download: bool) -> Path:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    cached = try_to_load_from_cache(_REPOSITORY, name)
    if isinstance(cached, str):
        return Path(cached)
    if not may_download:
        raise FileNotFoundError("it has not been downloaded")
    return Path(hf_hub_download(_REPOSITORY, name))


class VectorCache:
    """Vectors by their text, kept in a database at `path`. Its failures cost only time."""

    def __init__(self, model: Model, path: str | None, notify: Warn) -> None:
        self._model = model
        self._path = path
        self._notify = notify

    def cosines(self, query: str, texts: Sequence[str], most_new: int | None) -> dict[str, float]:
        """Each text's cosine with `query`. Of the texts that have no vector yet, only the first `most_new` get one."""
        keys = {text: hashlib.sha256(f"{self._model.name}\0{text}".encode()).digest() for text in texts}
        known: dict[bytes, bytes] = {}
        with self._database() as database:
            known.update(database.execute("SELECT key, vector FROM vectors"))
        missing = [text for text, key in keys.items() if key not in known][:most_new]
        # Texts of like length share a batch, so that little of it is padding.
        missing.sort(key=len)
        for start in range(0, len(missing), _TEXTS_PER_REPORT):
            if len(missing) > _TEXTS_PER_REPORT:
                self._notify(f"Embedding memories: {start:,} of {len(missing):,}")
            known |= self._embed_and_keep(missing[start : start + _TEXTS_PER_REPORT], keys)
        ready = [text for text, key in keys.items() if key in known]
        vectors = np.frombuffer(b"".join(known[keys[text]] for text in ready), dtype=np.float32)
        cosines = vectors.reshape(len(ready), -1) @ self._model.embed([query])[0]
        return dict(zip(ready, cosines.tolist(), strict=True))

    def _embed_and_keep(self, texts: list[str], keys: dict[str, bytes]) -> dict[bytes, bytes]:
        made = {}
        for start in range(0, len(texts), _BATCH):
            batch = texts[start : start + _BATCH]
            for text, vector in zip(batch, self._model.embed(batch), strict=True):
                made[keys[text]] = vector.tobytes()
        with self._database() as database:
            database.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?)", made.items())
        return made

    @contextmanager
    def _database(self) -> Iterator[sqlite3.Connection]:
        database = Database(self._path, _CREATE, wait=_BUSY_SECONDS)
        with suppress(sqlite3.DatabaseError), closing(database), database.transaction() as connection:
            yield connection
