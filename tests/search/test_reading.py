import gzip
import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from clusterstudy.common.errors import InputError
from search.documents import Document
from search.reading import ImportReport, read_documents

LINES = (
    '{"id": 1, "title": "Naïve résumé", "abstract": "It’s Müller’s.", '
    '"authors": ["A, B", "C"], "year": "1999"}\n'
    '{"_id": "2", "Text": "Only text", "journal": "J", "pages": 3}\n'
)
DOCUMENTS = [
    Document("1", "Naïve résumé", "It’s Müller’s.", ["A, B", "C"], 1999),
    Document("2", "", "Only text", [], source="J", metadata={"pages": 3}),
]


def read(*paths):
    return list(read_documents(paths))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r", "\n\n"])
def test_json_lines_encodings_and_line_endings(write_file, encoding, ending):
    assert read(write_file(LINES.replace("\n", ending), encoding=encoding)) == DOCUMENTS


def test_gzip_input(write_file):
    assert read(write_file(gzip.compress(LINES.encode()))) == DOCUMENTS


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.text(st.characters(categories=["L", "N", "P", "S"]), min_size=1))
def test_utf8_title_round_trip(write_file, title):
    assert read(write_file(json.dumps({"title": title}, ensure_ascii=False)))[0].title == title


def test_smart_fields_are_unwrapped(write_file):
    text = ".I 7\n.T \nTwo\nlines\n.A\nFirst, A.\n.A\nSecond, B.\n.B\nj. x. 25, 1958, 324.\n"
    text += ".W\n  One\n.A\ntwo.\n.I 8\n.W\nx"
    assert read(write_file(text)) == [
        Document("7", "Two lines", "One two.", ["First, A.", "Second, B."], 1958, "j. x. 25, 1958, 324."),
        Document("8", "", "x", []),
    ]


def test_empty_record_is_skipped(write_file):
    report = ImportReport()
    assert len(list(read_documents([write_file(LINES + '{"id": "3", "title": " "}')], report))) == 2
    assert report.documents == 2
    assert report.with_abstract == 2
    assert [notice.place for notice in report.skipped] == ["line 3"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (LINES + '{"id": "3", "title": "cut', "file.txt, line 3: this is not valid JSON"),
        (LINES + "[1]", "line 3: each line must be a JSON object"),
        (LINES + '{"id": "3", "title": {"a": 1}}', 'line 3: "title" must be a string'),
        (LINES + '{"id": "1", "title": "Other"}', 'line 3: duplicate id "1".* file.txt, line 1'),
        (".I 1\n.W\nx\n.I\n.W\ny", 'line 4: ".I" must be followed by the id'),
        ("", "file.txt: the file is empty"),
        (gzip.compress(LINES.encode())[:-20], "corrupt or truncated"),
        (".I 1\n.W\nПоиск информации в библиотеках".encode("cp1251"), "Save it as UTF-8"),
        (bytes(range(256)) * 20, "not text in UTF-8"),
    ],
)
def test_invalid_file_error_has_location_and_cause(write_file, content, message):
    with pytest.raises(InputError, match=message):
        read(write_file(content))


def test_missing_file_error_has_path(tmp_path):
    with pytest.raises(InputError, match="absent cannot be read"):
        read(tmp_path / "absent")
