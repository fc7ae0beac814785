"""The same two documents in every supported text format."""

import csv
import io
import json

EXPECTED = [
    (
        "Naïve search, at 5% cost",
        "Two lines of text & more.",
        ["Müller, A.", "Ng, B."],
        1999,
        "Search Letters",
        "10.1000/x_1",
    ),
    ("Only a title", "", [], None, "", ""),
]
ROWS = [
    ["Authors", "TITLE", "Publication Year", "Source title", "Source", "DOI", "Abstract", "Shelf"],
    [
        "Müller, A.; Ng, B.",
        EXPECTED[0][0],
        1999,
        "Search Letters",
        "Scopus",
        "https://doi.org/10.1000/x_1",
        "Two lines\nof text & more.",
        7,
    ],
    ["", "Only a title", "", "", "Scopus", "", "[No abstract available]", ""],
]
OBJECTS = [
    {
        "title": EXPECTED[0][0],
        "abstract": EXPECTED[0][1],
        "author": [{"family": "Müller", "given": "A."}, {"family": "Ng", "given": "B."}],
        "issued": {"date-parts": [[1999, 5]]},
        "container-title": "Search Letters",
        "DOI": "10.1000/x_1",
    },
    {"title": "Only a title", "abstract": None},
]


def format_delimited(rows, delimiter=","):
    stream = io.StringIO()
    csv.writer(stream, delimiter=delimiter, lineterminator="\n").writerows(rows)
    return stream.getvalue()


FILES = {
    "csv": format_delimited(ROWS),
    "semicolons under a title": format_delimited([["Query", "a, b"], [], *ROWS, [""] * 8], ";"),
    "tsv": format_delimited(ROWS, "\t"),
    "json": json.dumps(OBJECTS, indent=1, ensure_ascii=False),
    "json in a wrapper": json.dumps({"title": "My set", "results": OBJECTS}),
    "json by id": json.dumps(dict(zip("ab", OBJECTS, strict=True)), indent=1),
    "ris": """Provider: Somebody

1.
TY  - JOUR
T1  - Naïve search,
at 5% cost
A1  - Müller, A.
A1  - Ng, B.
N2  - Two lines
N2  - of text & more.
N2  - Copyright of Search Letters is the property of Somebody.
Y1  - 1999/05//
JO  - Search Lett.
JF  - Search Letters
DO  - 10.1000/x_1
ER  -

2.
TY - BOOK
TI - Only a title
ER -""",
    "medline": """
PMID- 11
DP  - 1999 May
TI  - Naïve search, at
      5% cost
LID - S1 [pii]
LID - 10.1000/x_1 [doi]
AB  - Two lines
      of text & more.
FAU - Müller, A.
AU  - Müller A
FAU - Ng, B.
AU  - Ng B
PT  - Journal Article
JT  - Search Letters

PMID- 12
TI  - Only a title
""",
    "web of science": """FN Clarivate Analytics Web of Science
VR 1.0
PT J
AU Müller, A.
   Ng, B.
TI Naïve search, at
   5% cost
SO Search Letters
ID KEYWORD
AB Two lines
   of text & more.
PY 1999
DI 10.1000/x_1
UT WOS:1
ER

PT J
TI Only a title
ID KEYWORD
ER

EF""",
    "bibtex": r"""% A comment
@string{sl = "Search"}
@Article{key,
  Title = {Na{\"\i}ve {\em search}, at 5% cost},
  abstract = "Two lines
    of \textbf{text} \& more.",
  author = {M{\"u}ller, A. and
    Ng, B.},
  note = {a}, note = {b},
  journal = sl # { Letters}, year = 1999, month = may, doi = {10.1000/x\_1},
}
@misc{key, title = {{Only} a title}}""",
    "trec": """<DOC>
<DOCNO> A-1 </DOCNO><DATE>19990501</DATE>
<HEADER><H3><TI>Na&iuml;ve search, at 5% cost</TI></H3></HEADER>
<BYLINE>Müller, A.; Ng, B.</BYLINE><PUB>Search Letters</PUB><DOI>10.1000/x_1</DOI>
<TEXT><P>Two lines
of <F P=1>text</F> & more.</P><!-- PJG 12 --></TEXT>
</DOC><DOC><DOCNO>A-2</DOCNO><HEADLINE>Only a title</HEADLINE></DOC>""",
}
