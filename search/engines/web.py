"""Web results from SearXNG or searx, with Grouper's meta-search (Zamir, 1999, chapter 5)."""

import re
import time
from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import nullcontext
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

import urllib3
from more_itertools import interleave_longest
from pydantic import BaseModel, ValidationError

from search.documents import Document
from search.engines.base import BlockingIOContext, Engine, EngineError, EngineResponse, Hit
from search.formats.normalisation import normalise_whitespace
from search.query import Query

_MAX_RESPONSE_BYTES = 5_000_000
_READ_CHUNK_BYTES = 65_536
_MAX_PAGES = 30
_TIMEOUT_MESSAGE = "was too slow"
# Operators of SearXNG ("!engine", ":language", "<timeout") and of the engines behind it.
_OPERATOR_PATTERN = re.compile(r'[!:<>?*"()\[\]{}|~^\\]|(?<!\S)[-+]+')
_KEYWORD_PATTERN = re.compile(r"\b(?:AND|OR|NOT|NEAR|AROUND)\b")


class _SearxResult(BaseModel):
    url: str | None = None
    title: str | None = None
    content: str | None = None


class _SearxResponse(BaseModel):
    results: list[_SearxResult]
    unresponsive_engines: list[Any] = []


@dataclass
class _WebSource:
    name: str
    url: str
    documents: dict[str, Document] = field(default_factory=dict)
    """By normalised URL, in rank order."""


class WebSearchEngine(Engine):
    """Queries its sources concurrently, and merges their results by round-robin interleaving."""

    def __init__(
        self,
        source_urls: Mapping[str, str],
        hits_per_source: int = 50,
        timeout_seconds: float = 10,
        blocking_io_context: BlockingIOContext = nullcontext,
    ) -> None:
        """`source_urls` is keyed by source name. `timeout_seconds` covers all requests of one search."""
        self._source_urls = source_urls
        self._hits_per_source = hits_per_source
        self._timeout_seconds = timeout_seconds
        self._blocking_io_context = blocking_io_context
        self._pool_manager = urllib3.PoolManager(retries=False)  # This also disables redirects.

    def search(self, query: Query, top: int) -> EngineResponse:
        query_text = _format_query(query)
        if not any(map(str.isalnum, query_text)):
            return EngineResponse([])
        sources = [_WebSource(name, url) for name, url in self._source_urls.items()]
        hit_count = min(top, self._hits_per_source)
        deadline = time.monotonic() + self._timeout_seconds
        executor = ThreadPoolExecutor(len(sources))
        futures = [
            executor.submit(self._collect_results, source, query_text, hit_count, deadline)
            for source in sources
        ]
        with self._blocking_io_context():
            wait(futures, self._timeout_seconds)
        executor.shutdown(wait=False)

        rankings = []
        warnings = []
        for source, future in zip(sources, futures, strict=True):
            error_message = future.result() if future.done() else _TIMEOUT_MESSAGE
            # Copy, since a thread that has timed out may still add documents.
            ranking = list(source.documents.copy().items())[: self._hits_per_source]
            rankings.append(ranking)
            if error_message:
                outcome = f"gave only {len(ranking)} of its results" if ranking else "was left out"
                warnings.append(f'The source "{source.name}" {error_message}, and {outcome}.')
        if len(warnings) == len(sources) and not any(rankings):
            raise EngineError(" ".join(warnings))
        documents = _interleave_rankings(rankings)[:top]
        hits = [Hit(document, 1 / rank) for rank, document in enumerate(documents, 1)]
        return EngineResponse(hits, warnings)

    def _collect_results(self, source: _WebSource, query_text: str, hit_count: int, deadline: float) -> str:
        """Fetch pages into `source.documents` until it has `hit_count`. Return an error message, or ""."""
        error_message = ""
        for page_number in range(1, _MAX_PAGES + 1):
            try:
                response = self._fetch_page(source.url, query_text, page_number, deadline)
            except EngineError as error:
                return str(error)
            if response.unresponsive_engines:
                error_message = f"had engines fail ({str(response.unresponsive_engines)[:200]!a})"
            previous_count = len(source.documents)
            for document in filter(None, map(_parse_result, response.results)):
                source.documents.setdefault(normalise_url(document.url), document)
            if len(source.documents) == previous_count or len(source.documents) >= hit_count:
                break
        return error_message

    def _fetch_page(
        self, source_url: str, query_text: str, page_number: int, deadline: float
    ) -> _SearxResponse:
        url_parts = urlsplit(source_url)
        parameters = [
            *parse_qsl(url_parts.query),
            ("q", query_text),
            ("format", "json"),
            ("pageno", str(page_number)),
        ]
        path = url_parts.path.rstrip("/").removesuffix("/search") + "/search"
        url = url_parts._replace(path=path, query=urlencode(parameters)).geturl()
        credentials = unquote(url_parts.netloc.rpartition("@")[0])
        headers = urllib3.make_headers(user_agent="clusterstudy", basic_auth=credentials or None)
        try:
            with self._pool_manager.request(
                "GET", url, headers=headers, timeout=_get_remaining_seconds(deadline), preload_content=False
            ) as response:
                if response.status != 200:
                    hint = '; is "json" among its search.formats?' if response.status == 403 else ""
                    raise EngineError(f"answered with status {response.status}{hint}")
                body = _read_body(response, deadline)
            return _SearxResponse.model_validate_json(body)
        except urllib3.exceptions.HTTPError:
            message = _TIMEOUT_MESSAGE if time.monotonic() >= deadline else "could not be reached"
            raise EngineError(message) from None
        except ValidationError:
            raise EngineError("did not answer in SearXNG's JSON") from None


def _read_body(response: urllib3.BaseHTTPResponse, deadline: float) -> bytes:
    """Check `deadline` before each chunk, since a socket timeout restarts whenever a byte arrives."""
    body = b""
    while time.monotonic() < deadline:
        chunk = response.read1(_READ_CHUNK_BYTES)
        if not chunk:
            return body
        body += chunk
        if len(body) > _MAX_RESPONSE_BYTES:
            raise EngineError("sent too large a reply")
    raise EngineError(_TIMEOUT_MESSAGE)


def _get_remaining_seconds(deadline: float) -> float:
    """Return the time until `deadline`, or raise EngineError if it has passed."""
    remaining_seconds = deadline - time.monotonic()
    if remaining_seconds <= 0:
        raise EngineError(_TIMEOUT_MESSAGE)
    return remaining_seconds


def _interleave_rankings(rankings: Iterable[list[tuple[str, Document]]]) -> list[Document]:
    """Merge lists of (normalised URL, document), keeping the first occurrence of each URL."""
    documents_by_url: dict[str, Document] = {}
    for url, document in interleave_longest(*rankings):
        documents_by_url.setdefault(url, document)
    return list(documents_by_url.values())


def _format_query(query: Query) -> str:
    quoted_phrases = [f'"{phrase}"' for phrase in map(_strip_operators, query.phrase_texts) if phrase]
    return " ".join([*quoted_phrases, _strip_operators(query.non_phrase_text)]).strip()


def _strip_operators(text: str) -> str:
    # Two passes, since removing one operator can expose another, as in "(-word".
    text = _OPERATOR_PATTERN.sub(" ", text)
    text = _OPERATOR_PATTERN.sub(" ", text)
    text = _KEYWORD_PATTERN.sub(lambda match: match[0].lower(), text)
    return " ".join(text.split())


def _parse_result(result: _SearxResult) -> Document | None:
    """Return None unless the result has an HTTP or HTTPS URL."""
    url = _clean_text(result.url)
    title = _clean_text(result.title)
    content = _clean_text(result.content)
    try:
        url_parts = urlsplit(url)
    except ValueError:
        return None
    if url_parts.scheme not in ("http", "https") or not url_parts.hostname:
        return None
    if not (title or content):
        title = url
    return Document(url, title, content, authors=[], source=url_parts.hostname, url=url)


def _clean_text(text: str | None) -> str:
    return normalise_whitespace((text or "").replace("\0", " ").strip())


def normalise_url(url: str) -> str:
    """Return a deduplication key that ignores the scheme, fragment, host's case and a trailing slash."""
    url_parts = urlsplit(url)
    return f"{url_parts.netloc.lower()}{url_parts.path.removesuffix('/')}?{url_parts.query}"
