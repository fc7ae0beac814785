"""The same two documents in every format."""

import gzip
import io

import pytest
import xlsxwriter

from clusterstudy.common.errors import InputError
from search.formats.normalisation import split_authors
from search.reading import ImportReport, ReaderOptions, read_documents
from tests.support.sample_files import EXPECTED, FILES, ROWS

GERMAN_TABLE = "Nr;Überschrift;Inhalt\n7;Ein Titel;Der Text, lang\n"


def build_workbook(**sheets):
    stream = io.BytesIO()
    with xlsxwriter.Workbook(stream) as workbook:
        for name, rows in sheets.items():
            sheet = workbook.add_worksheet(name)
            for index, row in enumerate(rows):
                sheet.write_row(index, 0, row)
    return stream.getvalue()


def read(path, report=None, sheet="", **columns):
    return list(read_documents([path], report, ReaderOptions(columns, sheet)))


def get_fields(documents):
    return [
        (document.title, document.abstract, document.authors, document.year, document.source, document.doi)
        for document in documents
    ]


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize(
    "encode",
    [
        str.encode,
        lambda text: text.replace("\n", "\r\n").encode("utf-16"),
        lambda text: gzip.compress(text.encode("cp1252")),
    ],
    ids=["plain", "windows", "gzipped"],
)
def test_format_is_detected_from_content(write_file, name, encode):
    documents = read(write_file(encode(FILES[name]), "export.txt"))
    assert get_fields(documents) == EXPECTED
    assert documents[0].id != documents[1].id


def test_workbook_sheet_is_detected(write_file):
    report = ImportReport()
    documents = read(
        write_file(build_workbook(Notes=[["Made today"]], Data=[["My export"], [], *ROWS, ["", "", 2000]])),
        report,
    )
    assert get_fields(documents) == EXPECTED
    assert documents[0].metadata == {"Source": "Scopus", "Shelf": "7"}
    assert report.skipped[0].place == "row 6"


def test_ambiguous_workbook_requires_sheet(write_file):
    path = write_file(build_workbook(All=ROWS, Kept=ROWS[:2]))
    with pytest.raises(InputError, match=r"several sheets contain documents \(All, Kept\)"):
        read(path)
    assert get_fields(read(path, sheet="Kept")) == EXPECTED[:1]


def test_unrecognised_columns_are_listed(write_file):
    path = write_file(GERMAN_TABLE)
    with pytest.raises(InputError, match=r"no title or abstract column \(found: Nr, Überschrift, Inhalt\)"):
        read(path)


def test_columns_are_mapped_by_name(write_file):
    [document] = read(write_file(GERMAN_TABLE), id="nr", title="ÜBERSCHRIFT", abstract="Inhalt")
    assert document.id == "7"
    assert document.title == "Ein Titel"
    assert document.abstract == "Der Text, lang"


def test_mapping_to_unknown_column_is_rejected(write_file):
    path = write_file(GERMAN_TABLE)
    with pytest.raises(InputError, match='--map year="Jahr" names no column'):
        read(path, title="Überschrift", year="Jahr")


def test_unrecognised_json_keys_are_listed(write_file):
    with pytest.raises(InputError, match=r"found: nr, name"):
        read(write_file('{"nr": 1, "name": "x"}'))


def test_headerless_table_is_mapped_by_number(write_file):
    documents = read(write_file("1\tOne, two, three, four\n2\tFive\n"), id="1", abstract="2")
    assert [(document.id, document.abstract) for document in documents] == [
        ("1", "One, two, three, four"),
        ("2", "Five"),
    ]


def test_tsv_quotation_marks_can_be_literal(write_file):
    titles = ['"Open', '"Quoted" at the start', 'closed"']
    text = "id\ttitle\n" + "".join(f"{index}\t{title}\n" for index, title in enumerate(titles))
    assert [document.title for document in read(write_file(text))] == titles


def test_missing_abstracts_are_reported(write_file):
    report = ImportReport()
    read(write_file("Title,Year\nOne,1999\n"), report)
    assert report.notes == ["file.txt has no abstracts (found: Title, Year). Titles alone will be searched."]


def test_bibtex_dollar_signs_and_math(write_file):
    [document] = read(
        write_file(r"@misc{a, title={From \$1 or $5 to $10, ~3 ways}, abstract={The $\alpha$ of O'Neil--Li}}")
    )
    assert document.title == "From $1 or $5 to $10, ~3 ways"
    assert document.abstract == "The α of O'Neil–Li"


def test_directory_import(write_file, tmp_path):
    write_file("# A title\n\nAbstract\n\nIts text, wrapped\nover lines.", "a.md")
    write_file("Prose that runs\non, with no title.", "sub/b.txt")
    write_file(FILES["ris"], "savedrecs.txt")
    write_file(b"%PDF-1.7\0\xff", "paper.pdf")
    write_file(b"\0", ".DS_Store")
    write_file("", "empty.txt")
    report = ImportReport()
    documents = read(tmp_path, report)
    assert [
        (document.id, document.title, document.abstract) for document in documents if "#" not in document.id
    ] == [
        ("a", "A title", "Abstract\n\nIts text, wrapped over lines."),
        ("sub/b", "", "Prose that runs on, with no title."),
    ]
    assert len(documents) == 4
    assert sorted(notice.file for notice in report.skipped) == ["empty.txt", "paper.pdf"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('title,abstract\na,b\nc,"open\nd,e\n', "row 3: unbalanced quotation marks"),
        ("title,abstract\na,b,c\n", "row 2: it has 3 cells"),
        ('[{"title": "a"},\n {"title": }]', "not valid JSON .* line 2"),
        ('[{"title": "a"}, 7]', "record 2: each document must be an object"),
        (
            "@misc{a, title={x}}\n@misc{b, title={open,\n@misc{c, title={y}}",
            "line 2: this entry cannot be parsed",
        ),
        ("@misc{a, title={x} year={1}}", "line 1: a comma is missing"),
        ("TY  - JOUR\nTI  - a\nER  - \nTI  - lost\nER  - ", "line 4: the field TI is outside any record"),
        (
            "<DOC><DOCNO>1</DOCNO><TEXT>a</TEXT></DOC>\n<DOC><DOCNO>2</DOCNO><TEXT>cut",
            "line 2: this <DOC> has no </DOC>",
        ),
        ("TY  - JOUR\nTI  - a\nER  - \nTY  - JOUR\nAB  - cut sh", "line 4: this record has no ER"),
        ("<DOC><DOCNO>1</DOCNO><TEXT>a</TEXT></DOC>\n<DOCNO>2</DOCNO></DOC>", "has no <DOC>"),
        ("id,title,abstract,year\n1,T,line one\nline two,2020\n", "row 3: an unquoted line break"),
        (b"PK\x03\x04 not really", "not a readable workbook"),
        ('{"title": "Café"}\n'.encode() + '{"title": "Café"}\n'.encode("cp1252"), "mixes encodings"),
    ],
)
def test_malformed_file_error_has_location(write_file, content, message):
    with pytest.raises(InputError, match=message):
        read(write_file(content))


@pytest.mark.parametrize(
    ("prefix", "repeated", "repeat_count", "message"),
    [
        ('{"title": "', "word ", 1_000_001, "line 1: a document may have at most 5,000,000"),
        ('{"title": "', "word ", 5_000_000, "line 1: a line may have at most 20,000,000"),
        (".I 1\n.W\n", "word " * 20 + "\n", 250_000, "line 1: a record may have at most 20,000,000"),
    ],
)
def test_size_limits(write_file, prefix, repeated, repeat_count, message):
    with pytest.raises(InputError, match=message):
        read(write_file(gzip.compress(f'{prefix}{repeated * repeat_count}x"}}'.encode(), 1)))


@pytest.mark.parametrize(
    "names",
    [
        "Yang Z.|, |McNamara M.E.",
        "Griffin DK|, |Pérez-de la Fuente R|, |O'Connor RE.",
        "Owen-Smith, J|; |Powell, WW",
        "Li, W.|, |Dou, Z.-H.|, & |van Dijk, T.",
        "Ada Lovelace|, |Charles Babbage",
        "Ada Lovelace|, |Charles Babbage|, and |Alan Turing",
        "Curry Rogers, Kristina",
        "van der Berg, Anna Maria",
        "Smith, John| and |Jones, Mary",
        "Food and Drug Administration|; |Smith, J.",
    ],
)
def test_split_authors(names):
    # "|" marks the boundaries between names and separators.
    assert split_authors(names.replace("|", "")) == names.split("|")[::2]


@pytest.mark.parametrize(
    ("content", "abstract"),
    [
        (
            r"@misc{a, abstract={\LaTeX{} \texttt{grep}, p{\textless}1, US$ 5 or R$ 6, \href{http://x}{here}}}",
            "LaTeX grep, p<1, US$ 5 or R$ 6, here",
        ),
        ("% @misc{gone,\n@misc{a,\n% checked\nabstract={Kept}}", "Kept"),
        ('title,abstract\nT,"See\n@misc{a, title={x}}"\n', "See @misc{a, title={x}}"),
        ("<DOC><DOCNO>1</DOCNO><LP>Lead.</LP><TEXT>Rest.</TEXT></DOC>", "Lead.\n\nRest."),
        ("<DOC><DOCNO>1</DOCNO><title>Web</title><body><p>Hello<p>more</DOC>", "Hello\n\nmore"),
        (".I 1\n.W\n  One\nruns\non.\n  Two\ndoes\ntoo.", "One runs on.\n\nTwo does too."),
        ('{"id": "1", "abstract": "Real", "data": [{"title": "Table 1"}]}', "Real"),
        ("TY  - JOUR\nAB  - Of\nER - positive tumours\nER  - ", "Of ER - positive tumours"),
    ],
)
def test_markup_like_text_is_preserved(write_file, content, abstract):
    assert [document.abstract for document in read(write_file(content))] == [abstract]


def test_unbalanced_tsv_quotes_do_not_join_rows(write_file):
    assert len(read(write_file('id\ttitle\tabstract\n1\t"Open\tA\n2\tT\tB\n3\tsize 5"\tC'))) == 3


def test_medline_continuation_lines(write_file):
    text = "PMID- 1\nTI  - T\nFAU - Ng, B\nCN  - The Long\n      Group\nAID - 10.1000/x\n      [doi]"
    [document] = read(write_file(text))
    assert document.authors == ["Ng, B", "The Long Group"]
    assert document.doi == "10.1000/x"


def test_workbook_cell_limit(write_file, monkeypatch):
    monkeypatch.setattr("search.files.workbooks.MAX_CELLS", 1_000)
    with pytest.raises(InputError, match='the sheet "Data" spans over 1,000 cells'):
        read(write_file(build_workbook(Data=[*ROWS, *[[]] * 50, [*[None] * 50, "stray"]])))
