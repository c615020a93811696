"""Texts as vectors, by all-MiniLM-L6-v2. It needs the extra `semantic`."""

import hashlib
from collections.abc import Sequence
from contextlib import closing
from functools import cache, partial
from pathlib import Path

from ralph_mem.model.errors import MissingExtraError, StorageError
from ralph_mem.model.memory import Memory
from ralph_mem.project import Patience, Project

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
# A hook has seconds, so it makes no more vectors than this. The next one goes on from there.
_NEW_VECTORS_PER_HOOK = 128
_SCHEMA = "CREATE TABLE vectors (key BLOB PRIMARY KEY, vector BLOB)"


def cosines(project: Project, text: str, memories: Sequence[Memory]) -> dict[Memory, float]:
    """Each memory's cosine with `text`. A hook may make vectors only for the first of those that lack one."""
    if not memories:
        return {}
    is_hook = project.patience is Patience.HOOK
    model = load_model(project.settings.text("semantic_model"), may_download=not is_hook)
    texts = {memory: "\n".join(filter(None, [memory.title, memory.when, memory.content])) for memory in memories}
    keys = {each: hashlib.sha256(f"{model.name}\0{each}".encode()).digest() for each in texts.values()}
    with closing(project.cache.open("vectors.db", _SCHEMA)) as database:
        known = dict(database.retry(partial(database.query, "SELECT key, vector FROM vectors")))
        missing = [each for each, key in keys.items() if key not in known]
        # Texts of like length share a batch, so that little of it is padding.
        missing = sorted(missing[:_NEW_VECTORS_PER_HOOK] if is_hook else missing, key=len)
        for start in range(0, len(missing), _TEXTS_PER_REPORT):
            if len(missing) > _TEXTS_PER_REPORT:
                project.notify(f"Embedding memories: {start:,} of {len(missing):,}")
            some = missing[start : start + _TEXTS_PER_REPORT]
            made = {keys[each]: vector.tobytes() for each, vector in zip(some, model.embed(some), strict=True)}
            database.retry(partial(database.write_many, "INSERT OR REPLACE INTO vectors VALUES (?, ?)", made.items()))
            known |= made
    ready = {memory: known[keys[each]] for memory, each in texts.items() if keys[each] in known}
    vectors = np.frombuffer(b"".join(ready.values()), dtype=np.float32).reshape(len(ready), -1)
    return dict(zip(ready, (vectors @ model.embed([text])[0]).tolist(), strict=True))


class Model:
    def __init__(self, network: Path, vocabulary: Path) -> None:
        self.name = f"{network}:{network.stat().st_size}"
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 3
        self._session = onnxruntime.InferenceSession(str(network), options, providers=["CPUExecutionProvider"])
        self._tokenizer = tokenizers.Tokenizer.from_file(str(vocabulary))
        self._tokenizer.enable_truncation(_MAX_TOKENS)
        self._tokenizer.enable_padding()

    def embed(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """A vector of length 1 for each text."""
        batches = (texts[start : start + _BATCH] for start in range(0, len(texts), _BATCH))
        return np.concatenate([self._embed_batch(batch) for batch in batches])

    def _embed_batch(self, texts: Sequence[str]) -> NDArray[np.float32]:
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
