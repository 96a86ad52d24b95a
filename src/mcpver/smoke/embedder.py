"""Says how close two texts are in meaning, with a small model that runs on the CPU."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from mcpver.support.errors import McpverError
from mcpver.support.phrasing import shorten

if TYPE_CHECKING:
    from numpy import float32
    from numpy.typing import NDArray

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"
MAX_TOKENS = 256

# A fixed revision gives the same verdict next year, and needs no network once it is there.
_REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
_FILES = ("onnx/model_quantized.onnx", "tokenizer.json")
_MAX_CHARACTERS = 100 * MAX_TOKENS


class Embedder:
    """An embedding model, loaded from a folder or downloaded."""

    def __init__(self, folder: Path | None = None) -> None:
        # Its official builds report to their maker unless this is set before they load.
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        try:
            import onnxruntime
            from tokenizers import Tokenizer, Truncation

            model, vocabulary = _find_model_files(folder) if folder else _download_model()
        except ImportError:
            raise McpverError("smoke without --model needs an extra: pip install 'mcpver[embed]'") from None
        self._truncation = Truncation(MAX_TOKENS)
        self._vectors: dict[str, NDArray[float32]] = {}
        # The texts are short, so more threads would mostly wait for each other.
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        try:
            self._tokenizer = Tokenizer.from_file(vocabulary).compile()
            self._session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
            self._embed("")
        # Neither library has a base class for its errors.
        except Exception as error:
            raise McpverError(
                f"cannot use the embedding model in {Path(vocabulary).parent}; delete it, and download it again",
                shorten(str(error), 300),
            ) from None

    def similarity(self, left: str, right: str) -> float:
        """Returns the cosine similarity of two texts, from -1 to 1."""
        return float(self._embed(left) @ self._embed(right))

    def match_words(self, wanted: Sequence[str], offered: Sequence[str]) -> float:
        """Returns the mean similarity of each wanted word to the closest offered word, or 0 if there are none."""
        import numpy

        if not wanted or not offered:
            return 0
        left, right = (numpy.array([self._embed(word) for word in words]) for words in (wanted, offered))
        return float((left @ right.T).max(axis=1).mean())

    def _embed(self, text: str) -> "NDArray[float32]":
        import numpy

        if text not in self._vectors:
            # One text at a time, unpadded: a quantized model's result depends on the rest of its batch.
            encodable = text[:_MAX_CHARACTERS].encode(errors="replace").decode()
            tokens = self._tokenizer.encode(encodable, padding=None, truncation=self._truncation)
            given = {"input_ids": tokens.ids, "attention_mask": tokens.attention_mask}
            inputs = {
                wanted.name: numpy.array([given.get(wanted.name, tokens.type_ids)], dtype=numpy.int64)
                for wanted in self._session.get_inputs()
            }
            mean = self._session.run(["last_hidden_state"], inputs)[0][0].mean(axis=0)
            self._vectors[text] = mean / numpy.linalg.norm(mean)
        return self._vectors[text]


def _find_model_files(folder: Path) -> list[str]:
    if not all((folder / name).is_file() for name in _FILES):
        raise McpverError(f"{folder} holds no embedding model; it needs {' and '.join(_FILES)}")
    return [str(folder / name) for name in _FILES]


def _download_model() -> list[str]:
    from httpx2 import HTTPError
    from huggingface_hub import hf_hub_download

    try:
        return [hf_hub_download(DEFAULT_MODEL, name, revision=_REVISION, token=False) for name in _FILES]
    except (OSError, HTTPError) as error:
        raise McpverError(
            f"cannot download {DEFAULT_MODEL} (23 MB); try again, or pass a copy with --embedding-dir",
            shorten(" ".join(str(error).split()), 300),
        ) from None
