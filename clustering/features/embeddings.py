"""Sentence embeddings from a transformer model in ONNX format."""

import sys
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np
from more_itertools import chunked

from clustering.features.vectors import l2_normalise
from clusterstudy.common.arrays import FloatArray
from clusterstudy.common.errors import InputError
from search.documents import Document

DEFAULT_EMBEDDING_MODEL = "Xenova/all-MiniLM-L6-v2"

_MAX_TOKENS = 256
_MAX_CHARACTERS = 20 * _MAX_TOKENS
"""Avoids tokenising text that truncation to `_MAX_TOKENS` would discard."""
_BATCH_SIZE = 8
_MAX_HUB_TIMEOUT_SECONDS = 3_600  # An HF_HUB_ETAG_TIMEOUT of weeks overflows the HTTP client's call to poll.
_ONNXRUNTIME_MAX_PYTHON_VERSION = (3, 14)
"""The newest version for which onnxruntime has a wheel. It matches the marker in pyproject.toml."""


class Embedder:
    def __init__(self, model: str) -> None:
        try:
            import onnxruntime
            import tokenizers
        except ImportError:
            raise InputError(_describe_missing_extra()) from None
        tokenizer_path = _resolve_model_file(model, "tokenizer.json")
        onnx_path = _resolve_model_file(model, "onnx/model.onnx")
        try:
            tokenizer = tokenizers.Tokenizer.from_file(tokenizer_path)
            tokenizer.truncation = tokenizers.Truncation(_MAX_TOKENS)
            tokenizer.padding = tokenizers.Padding()
            self._tokenizer = tokenizer.compile()
            self._session = onnxruntime.InferenceSession(onnx_path)
        except Exception as error:  # The two libraries' errors have no narrower common base class.
            raise InputError(f'The model "{model}" cannot be loaded: {error}') from None

    def embed(self, documents: Sequence[Document]) -> FloatArray:
        """Embed the title and abstract of each document.

        Parameters
        ----------
        documents : sequence of Document

        Returns
        -------
        ndarray of shape (document_count, dimension)
            Mean-pooled token embeddings, L2-normalised.
        """
        texts = [f"{document.title}. {document.abstract}"[:_MAX_CHARACTERS] for document in documents]
        # Sorting by length minimises padding, since each text is padded to the longest in its batch.
        order = sorted(range(len(texts)), key=lambda index: len(texts[index]))
        batch_embeddings = [
            self._compute_mean_pooled_embeddings([texts[index] for index in batch])
            for batch in chunked(order, _BATCH_SIZE)
        ]
        return l2_normalise(np.concatenate(batch_embeddings)[np.argsort(order)])

    def _compute_mean_pooled_embeddings(self, texts: list[str]) -> FloatArray:
        encodings = self._tokenizer.encode_batch(texts)
        mask = np.array([encoding.attention_mask for encoding in encodings], np.int64)
        tensors = {
            "input_ids": np.array([encoding.ids for encoding in encodings], np.int64),
            "attention_mask": mask,
            "token_type_ids": np.zeros_like(mask),
        }
        model_inputs = {node.name: tensors[node.name] for node in self._session.get_inputs()}
        token_embeddings = self._session.run(None, model_inputs)[0]  # (text_count, token_count, dimension)
        sums = (token_embeddings * mask[:, :, None]).sum(axis=1)
        means: FloatArray = sums / mask.sum(axis=1, keepdims=True)
        return means


def _describe_missing_extra() -> str:
    command = 'pip install ".[semantic]" in the checkout'
    if sys.version_info[:2] <= _ONNXRUNTIME_MAX_PYTHON_VERSION:
        return f"The semantic algorithm needs optional dependencies. Install them with: {command}."
    required_version = ".".join(map(str, _ONNXRUNTIME_MAX_PYTHON_VERSION))
    running_version = ".".join(map(str, sys.version_info[:2]))
    return (
        f"The semantic algorithm needs Python {required_version}, because onnxruntime has no build for "
        f"{running_version}. In a Python {required_version} environment, run: {command}."
    )


@lru_cache(maxsize=2)
def load_embedder(model: str) -> Embedder:
    """Load `model`, which is a local directory or a model name on the Hugging Face hub."""
    return Embedder(model)


def _resolve_model_file(model: str, filename: str) -> str:
    directory = Path(model).expanduser()
    if directory.is_dir():
        for path in (directory / filename, directory / Path(filename).name):
            if path.is_file():
                return str(path)
        raise InputError(f"The model directory {directory} has no {filename}.")
    from huggingface_hub import constants, hf_hub_download, try_to_load_from_cache

    constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, _MAX_HUB_TIMEOUT_SECONDS)
    try:
        # A cached file is never refreshed, so that a change on the hub cannot affect a running study.
        cached_path = try_to_load_from_cache(model, filename)
        return cached_path if isinstance(cached_path, str) else hf_hub_download(model, filename)
    except Exception as error:  # Hub, HTTP and file system errors have no narrower common base class.
        cause = str(error).strip().partition("\n")[0]
        raise InputError(
            f'The model "{model}" is not a directory, and its {filename} could not be downloaded from the '
            f"Hugging Face hub: {cause}"
        ) from None
