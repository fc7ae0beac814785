"""Streaming input files, with gzip decompression and encoding detection."""

import gzip
import io
import math
import re
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property, lru_cache, partial
from pathlib import Path
from typing import IO, cast

import charset_normalizer

from clusterstudy.common.errors import InputError

MAX_RECORD_CHARACTERS = 20_000_000
MAX_WHOLE_FILE_CHARACTERS = 500_000_000
"""The limit for formats whose parsers cannot stream."""

_GZIP_SIGNATURE = b"\x1f\x8b"
_ENCODING_SAMPLE_BYTES = 64_000_000
_HEAD_CHARACTERS = 200_000
# Unrestricted, the detector misclassifies short Western texts as Central European, and symbol-rich UTF-8 as
# Windows-1252. So a Unicode encoding is chosen whenever it decodes, and _MAX_CHAOS applies to the rest.
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_MAX_CHAOS = 0.2  # charset_normalizer's default threshold for implausible text.
# Common UTF-8 byte sequences, which indicate mixed encodings in a file that is not valid UTF-8.
_UTF_8_SEQUENCE_PATTERN = re.compile(rb"\xc3[\x80-\xbf]|\xe2\x80")


class InputFile:
    """A file that the user supplied. The path "-" is standard input, and `name` is used in messages."""

    def __init__(self, path: Path | str, name: str = "") -> None:
        self.path = Path(path)
        self.name = "standard input" if str(path) == "-" else name or self.path.name
        self._raw_stream: IO[bytes] | None = None
        self._size_bytes = 1

    def create_error(self, message: str, location: str = "") -> InputError:
        """Return an error that is prefixed with the file's name and `location`, such as "line 12"."""
        prefix = f"{self.name}, {location}" if location else self.name
        return InputError(f"{prefix}: {message}")

    @property
    def proportion_read(self) -> float:
        if self._raw_stream is None or self._raw_stream.closed:
            return 1
        return self._raw_stream.tell() / self._size_bytes

    @cached_property
    def _pipe_contents(self) -> bytes | None:
        """A pipe is buffered, since it can be read only once and format detection needs a separate pass."""
        if str(self.path) == "-":
            return sys.stdin.buffer.read()
        return self.path.read_bytes() if self.path.is_fifo() else None

    @contextmanager
    def open_binary(self) -> Iterator[IO[bytes]]:
        """Open the file, decompressing it if it is gzipped."""
        try:
            contents = self._pipe_contents
            with self.path.open("rb") if contents is None else io.BytesIO(contents) as raw_stream:
                is_compressed = raw_stream.read(len(_GZIP_SIGNATURE)) == _GZIP_SIGNATURE
                self._raw_stream = raw_stream
                self._size_bytes = max(raw_stream.seek(0, io.SEEK_END), 1)
                raw_stream.seek(0)
                yield cast(IO[bytes], gzip.GzipFile(fileobj=raw_stream)) if is_compressed else raw_stream
        except EOFError, gzip.BadGzipFile, zlib.error:
            raise self.create_error("the gzip file is corrupt or truncated. Download it again.") from None
        except OSError as error:
            raise InputError(f"{self.path} cannot be read: {error.strerror}.") from None

    def is_binary(self) -> bool:
        return self._encoding is None or "\0" in self.head or self.head.startswith("%PDF")

    @cached_property
    def _encoding(self) -> str | None:
        with self.open_binary() as stream:
            sample = stream.read(_ENCODING_SAMPLE_BYTES)
        if len(sample) == _ENCODING_SAMPLE_BYTES:
            # Truncate at whitespace, so that no multi-byte character is split.
            sample = sample[: max(sample.rfind(b"\n"), sample.rfind(b" "))]
        matches = charset_normalizer.from_bytes(sample, cp_isolation=_ENCODINGS, threshold=math.inf)
        match = min(matches, key=lambda candidate: candidate.encoding == "cp1252", default=None)
        if match is None:
            return None
        if match.encoding == "cp1252" and (
            match.chaos > _MAX_CHAOS or _UTF_8_SEQUENCE_PATTERN.search(sample)
        ):
            return None
        return "utf_8_sig" if match.encoding == "utf_8" else match.encoding

    @contextmanager
    def _open_text(self) -> Iterator[IO[str]]:
        if self._encoding is None:
            raise self.create_error(
                "the file is not text in UTF-8, UTF-16 or Windows-1252, or mixes encodings. Save it as UTF-8."
            )
        try:
            with self.open_binary() as stream:
                yield io.TextIOWrapper(stream, self._encoding, newline="")
        except UnicodeError:
            raise self.create_error("the encoding changes within the file. Save it as UTF-8.") from None

    @property
    def head(self) -> str:
        """The start of the text with normalised line endings, for format detection."""
        return _read_head(self)

    def read_text(self, max_characters: int) -> str:
        with self._open_text() as stream:
            text = stream.read(max_characters + 1)
        if len(text) > max_characters:
            raise self.create_error(f"a file in this format may have at most {max_characters:,} characters.")
        return text

    def iter_lines(self) -> Iterator[str]:
        """Yield each line with its line ending."""
        with self._open_text() as stream:
            lines = iter(partial(stream.readline, MAX_RECORD_CHARACTERS), "")
            for line_number, line in enumerate(lines, 1):
                if len(line) == MAX_RECORD_CHARACTERS:
                    raise self.create_error(
                        f"a line may have at most {len(line):,} characters.", f"line {line_number}"
                    )
                yield line


@lru_cache(maxsize=1)  # Caching the head of every file in a directory could exhaust memory.
def _read_head(file: InputFile) -> str:
    with file._open_text() as stream:
        return stream.read(_HEAD_CHARACTERS).replace("\r\n", "\n").replace("\r", "\n")
