"""Importing, versioning and indexing collections."""

import shutil
import threading

import pytest
from django.conf import settings
from django.db import connection

from clusterstudy.common.errors import InputError
from search.documents import Document
from search.text import TextSettings
from study.collections.importer import import_collection
from study.collections.searcher import Searcher, get_current_version
from study.models import StoredDocument
from tests.support.corpus import generate_corpus
from tests.support.participant_client import ParticipantClient

pytestmark = pytest.mark.driver


def search_collection(version):
    return Searcher(version).search("library shelf", 20).results


def write_invalid_metadata(index_directory):
    (index_directory / "meta.json").write_text("{")


def delete_postings_file(index_directory):
    next(index_directory.glob("*.idx")).unlink()


def test_results_match_imported_documents(collection):
    documents_by_id = {document.id: document for document in generate_corpus()}

    results = search_collection(collection)

    assert results.documents != []
    assert results.documents == [documents_by_id[document.id] for document in results.documents]
    assert results.texts == [results.analyser.analyse(document) for document in results.documents]


def test_failed_import_is_rolled_back(collection):
    def iter_documents():
        yield from (Document(str(number), "New") for number in range(3000))
        raise InputError("line 3001")

    with pytest.raises(InputError, match="line 3001"):
        import_collection("corpus", iter_documents(), TextSettings())

    assert get_current_version("corpus") == collection
    assert StoredDocument.objects.count() == collection.size
    assert list(settings.HOME.glob("indexes/*.draft")) == []


def test_reimport_does_not_affect_published_study(study):
    participant = ParticipantClient().advance_to("judge")
    expected_text = participant.text
    replacements = [Document(document.id, "Replaced") for document in generate_corpus()]

    import_collection("corpus", replacements, TextSettings())

    assert participant.reload().text == expected_text
    assert "Replaced" not in ParticipantClient().advance_to("judge").text


@pytest.mark.parametrize("damage_index", [shutil.rmtree, write_invalid_metadata, delete_postings_file])
def test_damaged_index_is_rebuilt(collection, damage_index):
    expected_documents = search_collection(collection).documents

    damage_index(settings.HOME / "indexes" / collection.key.hex)

    assert search_collection(collection).documents == expected_documents


def test_import_does_not_block_participants(transactional_db, study):
    page_texts = []

    def run_participant():
        page_texts.append(ParticipantClient().advance_to("judge").submit_step().text)
        connection.close()

    def iter_documents():
        yield from (Document(str(number), "Replaced", "library") for number in range(1200))
        # The import is still in progress here.
        thread = threading.Thread(target=run_participant)
        thread.start()
        thread.join()

    version = import_collection("corpus", iter_documents(), TextSettings())

    assert version.size == 1200
    [page_text] = page_texts
    assert "Document 2 of" in page_text
    assert "Replaced" not in page_text
