"""The test collections of the offline experiments."""

import hashlib
import json
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from clustering import Results
from clustering.results import get_english_analyser
from search.documents import Document
from search.engines.base import IndexDocument
from search.engines.embedded import EmbeddedIndex
from search.query import Query, parse_query
from search.text import Analyser
from search.topics import Topic
from search.topics.ambient import read_ambient


class Corpus(ABC):
    """A searchable collection with topics and qrels."""

    name: str
    topics: list[Topic]
    analyser: Analyser

    @abstractmethod
    def rank(self, query: Query, top: int) -> list[str]:
        """Return the ids of the `top` highest-scoring documents."""

    @abstractmethod
    def load_results(self, query: str, ids: Sequence[str], *, best_passages: bool = True) -> Results:
        """Load documents in the order of `ids`, with collection statistics. Unknown ids may be omitted."""

    def search(self, query: str, top: int) -> list[str]:
        return self.rank(parse_query(query, self.analyser), top)

    def retrieve_topic_results(self, topic: Topic, top: int) -> Results:
        return self.load_results(topic.query, self.search(topic.query, top))


class AmbientCorpus(Corpus):
    """A data set in AMBIENT format, with a fixed result list per topic. Searches use their union."""

    def __init__(self, data_directory: Path, index_directory: Path) -> None:
        topic_lists = read_ambient(data_directory)
        self.name = data_directory.resolve().name
        self.analyser = get_english_analyser()
        self.topics = [topic for topic, _ in topic_lists]
        self._documents_by_topic = {topic.id: documents for topic, documents in topic_lists}
        self._documents_by_id = {
            document.id: document for _, documents in topic_lists for document in documents
        }
        self._document_ids = list(self._documents_by_id)
        self._analysed_texts_by_id = {
            document.id: self.analyser.analyse(document) for document in self._documents_by_id.values()
        }
        index_documents = (
            IndexDocument(number, document_id, " ".join(text.terms), text.title_length)
            for number, (document_id, text) in enumerate(self._analysed_texts_by_id.items())
        )
        self._index = EmbeddedIndex.build(index_directory, index_documents)

    def rank(self, query: Query, top: int) -> list[str]:
        hits = self._index.search(query, top).hits
        return [self._document_ids[hit.document] for hit in hits if isinstance(hit.document, int)]

    def load_results(self, query: str, ids: Sequence[str], *, best_passages: bool = True) -> Results:
        documents = [self._documents_by_id[document_id] for document_id in ids]
        texts = [self._analysed_texts_by_id[document_id] for document_id in ids]
        return Results(query, documents, self.analyser, self._index, stored_texts=texts)

    def retrieve_topic_results(self, topic: Topic, top: int) -> Results:
        """Return the topic's fixed list. It came from a web engine, so it has no collection statistics."""
        return Results.from_documents(topic.query, self._documents_by_topic[topic.id][:top])


@contextmanager
def ambient(folder: Path | str) -> Iterator[AmbientCorpus]:
    """Open a data set in AMBIENT format as a corpus, in a context manager.

    Parameters
    ----------
    folder : Path or str
        The directory that contains topics.txt, results.txt and STRel.txt.

    Yields
    ------
    AmbientCorpus
        The input of `evaluate` and `facet_experiments`. Its temporary index is deleted on exit.
    """
    with TemporaryDirectory(ignore_cleanup_errors=True) as temporary_directory:
        yield AmbientCorpus(Path(folder), Path(temporary_directory, "index"))


def compute_corpus_hash(topics: Sequence[Topic], result_lists: Sequence[Sequence[Document]]) -> str:
    """Return the SHA-256 digest of the topics, their qrels and the text of the results."""
    topic_fields = [(topic.id, topic.query, topic.grades, topic.aspects) for topic in topics]
    digest = hashlib.sha256(json.dumps(topic_fields, sort_keys=True).encode())
    for documents in result_lists:
        document_fields = [(document.id, document.title, document.abstract) for document in documents]
        digest.update(json.dumps(document_fields).encode())
    return digest.hexdigest()
