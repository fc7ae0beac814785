"""Real exports of bibliographic databases, and real test collections."""

import csv
from dataclasses import replace

from search.files.input_file import InputFile
from search.reading import ImportReport, read_documents
from search.topics import load_qrels, read_topics


def test_export_counts_and_citations(test_data):
    with (test_data / "exports/EXPECTED.tsv").open(encoding="utf-8") as stream:
        rows = list(csv.DictReader(stream, delimiter="\t"))
    assert len(rows) >= 18
    for row in rows:
        report = ImportReport()
        documents = list(read_documents([test_data / "exports" / row["file"]], report))
        assert report.documents == int(row["records"]), row
        assert report.with_abstract == int(row["with_abstract"]), row
        assert documents[0].title.startswith(row["first_title_starts"].strip())
        for document in documents:
            assert 1900 < document.year < 2030
            assert 0 < max(map(len, document.authors)) < 50, document.authors
            assert document.source not in ("Scopus", "Embase")
            assert document.source or row["file"] == "generic_semicolon.csv"


def test_seven_exports_of_one_search_are_merged(test_data):
    names = [
        "embase.csv",
        "embase.ris",
        "embase.xlsx",
        "excel.csv",
        "endnote.ris",
        "zotero.csv",
        "zotero.ris",
    ]
    report = ImportReport()
    list(read_documents([test_data / "exports" / name for name in names], report))
    assert report.documents == 10
    assert len(report.merges) == 60


def test_cranfield_smart_and_trec_versions_agree(test_data):
    smart, trec = (
        [replace(document, metadata={}) for document in read_documents([test_data / name])]
        for name in ("cranfield/cran.all.1400", "cranfield-trec/cran.all.1400.xml")
    )
    assert smart == trec
    assert len(smart) == 1398  # Two of its 1,400 records are empty.


def test_cranfield_qrels_use_topic_positions(test_data):
    topics = read_topics(InputFile(test_data / "cranfield/cran.qry"))
    assert len(topics) == 225
    assert topics[2].id == "004"
    assert len(load_qrels(InputFile(test_data / "cranfield/cranqrel"), topics)) == 2
    # The file has "1 184 2", "1 486 -1" and, for the third topic, "3 5 3".
    assert topics[0].grades["184"] == 3
    assert topics[0].grades["486"] == 0
    assert topics[2].id == "3"
    assert topics[2].grades["5"] == 2


def test_cisi_qrels_are_all_relevant(test_data):
    topics = read_topics(InputFile(test_data / "cisi/CISI.QRY"))
    assert load_qrels(InputFile(test_data / "cisi/CISI.REL"), topics) == []
    assert len(topics) == 112
    assert sum(sum(topic.grades.values()) for topic in topics) == 3114
