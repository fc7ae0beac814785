"""The search engine configuration of a collection. Server URLs come from settings, and are never stored."""

import shutil
from collections.abc import Iterable, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Annotated, Literal

from django.conf import settings
from filelock import FileLock
from more_itertools import consume
from pydantic import BaseModel, Field, TypeAdapter

from search.engines.base import Engine, EngineError, IndexDocument
from search.engines.embedded import EmbeddedIndex
from search.engines.fixed import FixedListEngine, FixedResultList
from search.engines.web import WebSearchEngine
from study.models import CollectionVersion, Study
from study.server.concurrency import release_slot

if TYPE_CHECKING:
    from search.engines.opensearch import ExternalOpenSearchIndex, ManagedOpenSearchIndex


class EngineConfig(BaseModel):
    """To add an engine, subclass this and list it in `AnyEngineConfig`."""

    def open(self, version: CollectionVersion) -> Engine:
        raise NotImplementedError

    def build_index(self, version: CollectionVersion, documents: Iterable[IndexDocument]) -> None:
        """Index the version's documents. Without an index, still consume `documents`, which stores them."""
        consume(documents)

    def delete_index(self, version: CollectionVersion) -> None:
        """Delete the output of `build_index`, even if it is incomplete."""

    @property
    def fixed_queries(self) -> Sequence[str]:
        """The only queries that can be answered, or an empty sequence if there is no restriction."""
        return ()


class EmbeddedEngineConfig(EngineConfig):
    type: Literal["embedded"] = "embedded"

    def open(self, version: CollectionVersion) -> Engine:
        """Open the index. It is a cache, so it is rebuilt if it is missing, stale or corrupt."""
        index_directory = self._get_index_directory(version)
        with ExitStack() as stack:
            with release_slot():  # Another thread or process may be building it.
                stack.enter_context(FileLock(index_directory.with_suffix(".lock")))
            with suppress(ValueError):
                index = EmbeddedIndex(index_directory)
                if index.size == version.size:
                    return index
            return EmbeddedIndex.build(index_directory, iter_index_documents(version))

    def build_index(self, version: CollectionVersion, documents: Iterable[IndexDocument]) -> None:
        index_directory = self._get_index_directory(version)
        with FileLock(index_directory.with_suffix(".lock")):
            EmbeddedIndex.build(index_directory, documents)

    def delete_index(self, version: CollectionVersion) -> None:
        index_directory = self._get_index_directory(version)
        for directory in (index_directory, index_directory.with_suffix(".draft")):
            shutil.rmtree(directory, ignore_errors=True)

    def _get_index_directory(self, version: CollectionVersion) -> Path:
        parent_directory: Path = settings.HOME / "indexes"
        parent_directory.mkdir(mode=0o700, exist_ok=True)
        return parent_directory / version.key.hex


class ManagedOpenSearchConfig(EngineConfig):
    type: Literal["opensearch"] = "opensearch"
    shards: int = 1

    def open(self, version: CollectionVersion) -> ManagedOpenSearchIndex:
        index: ManagedOpenSearchIndex = _import_opensearch().ManagedOpenSearchIndex(
            settings.OPENSEARCH_URL, f"clusterstudy-{version.key.hex}", version.size, release_slot
        )
        return index

    def build_index(self, version: CollectionVersion, documents: Iterable[IndexDocument]) -> None:
        self.open(version).build(documents, self.shards)

    def delete_index(self, version: CollectionVersion) -> None:
        self.open(version).delete()


class ExternalOpenSearchConfig(EngineConfig):
    type: Literal["opensearch_index"] = "opensearch_index"
    index: str
    fields: dict[str, str]

    def open(self, version: CollectionVersion | None = None) -> ExternalOpenSearchIndex:
        index: ExternalOpenSearchIndex = _import_opensearch().ExternalOpenSearchIndex(
            settings.OPENSEARCH_URL, self.index, self.fields, release_slot
        )
        return index


class WebEngineConfig(EngineConfig):
    type: Literal["web"] = "web"
    sources: list[str]
    hits: int = 50
    seconds: float = 10

    def open(self, version: CollectionVersion | None = None) -> Engine:
        if missing_names := [name for name in self.sources if name not in settings.WEB_SOURCES]:
            available_names = ", ".join(settings.WEB_SOURCES) or "none"
            raise EngineError(
                f'CLUSTERSTUDY_WEB_SOURCES has no source "{missing_names[0]}". Available: {available_names}.'
            )
        return WebSearchEngine(
            {name: settings.WEB_SOURCES[name] for name in self.sources},
            self.hits,
            self.seconds,
            release_slot,
        )


class FixedEngineConfig(EngineConfig):
    type: Literal["fixed"] = "fixed"
    lists: list[FixedResultList]

    def open(self, version: CollectionVersion) -> Engine:
        return FixedListEngine(self.lists)

    @property
    def fixed_queries(self) -> Sequence[str]:
        return [result_list.query for result_list in self.lists]


AnyEngineConfig = Annotated[
    EmbeddedEngineConfig
    | ManagedOpenSearchConfig
    | ExternalOpenSearchConfig
    | WebEngineConfig
    | FixedEngineConfig,
    Field(discriminator="type"),
]
_ENGINE_CONFIG_ADAPTER: TypeAdapter[AnyEngineConfig] = TypeAdapter(AnyEngineConfig)


def load_engine_config(version: CollectionVersion) -> EngineConfig:
    return _ENGINE_CONFIG_ADAPTER.validate_python(version.engine)


def build_missing_indexes() -> None:
    """Build the open studies' embedded indexes in advance, so that no participant's request has to."""
    open_versions = Study.objects.filter(status=Study.Status.OPEN).values("current")
    for version in CollectionVersion.objects.filter(
        study_versions__in=open_versions, engine__type="embedded"
    ):
        load_engine_config(version).open(version)


def iter_index_documents(version: CollectionVersion) -> Iterable[IndexDocument]:
    rows = version.documents.exclude(number=None).order_by("number")
    return map(
        IndexDocument._make, rows.values_list("number", "identifier", "terms", "title_length").iterator()
    )


def check_opensearch() -> None:
    """Raise EngineError unless all managed indexes can be searched."""
    _import_opensearch().ManagedOpenSearchIndex(
        settings.OPENSEARCH_URL, "clusterstudy-*", blocking_io_context=release_slot
    ).ping()


def _import_opensearch() -> ModuleType:
    if not settings.OPENSEARCH_URL:
        raise EngineError("Set CLUSTERSTUDY_OPENSEARCH_URL to the URL of the OpenSearch server.")
    try:
        from search.engines import opensearch
    except ImportError:
        raise EngineError(
            'OpenSearch needs an extra. In the checkout, run: pip install ".[opensearch]"'
        ) from None
    return opensearch
