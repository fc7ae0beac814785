import json

import pytest

from clusterstudy.common.errors import InputError
from search.reading import ImportReport, ReaderOptions, read_documents

PAPER = {"title": "On Clusters", "year": 1999}


@pytest.fixture
def read(write_file):
    def read_files(*contents, **columns):
        """Each of `contents` is a file's text, or a list of records to write as JSON Lines."""
        paths = []
        for index, content in enumerate(contents):
            text = content if isinstance(content, str) else "\n".join(map(json.dumps, content))
            paths.append(write_file(text, f"{index}.txt"))
        report = ImportReport()
        return list(read_documents(paths, report, ReaderOptions(columns))), report

    return read_files


@pytest.mark.parametrize(
    ("first", "second", "merge_count"),
    [
        ({"title": "A", "doi": "10.1000/X"}, {"title": "B", "doi": "https://doi.org/10.1000/x"}, 1),
        (PAPER, {"title": "on clusters.", "year": "1999", "doi": "10.1000/x"}, 1),
        (PAPER | {"doi": "10.1000/x"}, PAPER | {"doi": "10.1000/y"}, 0),
        (PAPER, PAPER | {"year": 2000}, 0),
        ({"title": "Editorial", "abstract": "One"}, {"title": "Editorial", "abstract": "Two"}, 0),
        ({"abstract": "One", "year": 1999}, {"abstract": "Two", "year": 1999}, 0),
    ],
)
def test_duplicate_detection_across_files(read, first, second, merge_count):
    documents, report = read([first], [second])
    assert len(documents) == 2 - merge_count
    assert len(report.merges) == merge_count
    assert len(read([first, second])[0]) == 2


def test_merge_fills_missing_fields(read):
    [document], report = read(
        [PAPER | {"id": "a", "source": "Kept"}], [PAPER | {"id": "b", "source": "Other", "abstract": "Text"}]
    )
    assert document.id == "a"
    assert document.source == "Kept"
    assert document.abstract == "Text"
    assert document.metadata == {"merged ids": ["b"]}
    assert report.with_abstract == 1
    assert "0.txt, line 1" in report.merges[0].reason


def test_records_of_one_file_are_not_merged_transitively(read):
    documents, _ = read([PAPER], [PAPER, PAPER])
    assert len(documents) == 2


def test_different_dois_are_not_merged_transitively(read):
    assert len(read([PAPER], [PAPER | {"doi": "10.1000/x"}], [PAPER | {"doi": "10.1000/y"}])[0]) == 2


def test_id_collision_is_rejected_unless_renumbered(read):
    files = [{"id": "1", "title": "One"}], [{"id": "1", "title": "Two"}]
    with pytest.raises(InputError, match=r'1\.txt, line 1: duplicate id "1".* 0\.txt, line 1'):
        read(*files)
    assert [document.id for document in read(*files, id="none")[0]] == ["0.txt#1", "1.txt#1"]


def test_exact_duplicate_is_skipped(read):
    documents, report = read([PAPER | {"id": "1"}] * 2)
    assert len(documents) == 1
    assert "repeats line 1" in report.skipped[0].reason


def test_colliding_citation_keys_get_suffixes(read):
    documents, report = read(
        "@misc{Li2020, title={One}}", "@misc{Li2020, title={Two}}\n@misc{Li2020, title={Three}}"
    )
    assert len({document.id for document in documents}) == 3
    assert any('shares "Li2020"' in note for note in report.notes)


def test_trec_documents_are_not_merged_by_title(read):
    story = "<DOC><DOCNO>{}</DOCNO><DATE>1990</DATE><HEAD>Correction</HEAD></DOC>"
    assert len(read(story.format(1), story.format(2))[0]) == 2


@pytest.mark.parametrize(
    ("first_fields", "second_fields"), [({"year": 2001}, {"year": 2019}), ({}, {"text": "Dogs"})]
)
def test_conflicting_records_with_same_id_are_rejected(read, first_fields, second_fields):
    record = {"id": "1", "title": "Editorial", "text": "Cats"}
    with pytest.raises(InputError, match='duplicate id "1"'):
        read([record | first_fields], [record | second_fields])


def test_mapped_column_can_be_absent_from_one_file(read):
    documents, _ = read([{"Inhalt": "Eins"}], [{"abstract": "Two"}], abstract="Inhalt")
    assert [document.abstract for document in documents] == ["Eins", "Two"]
