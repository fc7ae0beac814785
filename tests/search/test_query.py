import pytest
from hypothesis import given
from hypothesis import strategies as st

from search.documents import Document
from search.query import parse_query
from search.text import Analyser, TextSettings

ANALYSER = Analyser()


@pytest.mark.parametrize(
    ("text", "terms", "phrases"),
    [
        ('cats "red foxes" dogs', "cat dog", ["red fox"]),
        ('"the cost of food" "cats"', "cat", ["cost _ food"]),
        ('red ADJ fox ADJ den adj 5" disk', "adj 5 disc", ["red fox den"]),
        ('"of the" ADJ', "adj", []),
        ('"data base design"', "", ["databas design"]),
    ],
)
def test_terms_and_phrases_are_separated(text, terms, phrases):
    query = parse_query(text, ANALYSER)
    assert " ".join(query.terms) == terms
    assert [" ".join(phrase) for phrase in query.phrases] == phrases


@given(
    st.lists(st.sampled_from(['"', "“", " ADJ ", " ", "of", "fox"]) | st.text(max_size=3))
    .map("".join)
    .filter(str.strip)
)
def test_any_text_parses(text):
    query = parse_query(text, ANALYSER)
    for phrase in query.phrases:
        assert len(phrase) > 1
        assert "_" not in (phrase[0], phrase[-1])
    assert "_" not in query.terms


@pytest.mark.parametrize(
    ("language", "written", "typed"),
    [
        ("french", "les bibliothèques développées", "BIBLIOTHÈQUE développer"),
        ("french", "universités développées", "universites developpees"),
        ("french", "UNIVERSITES", "universités"),
        ("french", "universités", "universite"),
        ("english", "クラスタリング", "検索のクラスタリングについて"),
        ("german", "die Häuser und Straßen", "haus STRASSE"),
        ("portuguese", "as informações", "informação"),
        ("portuguese", "informações", "informacoes"),
        ("spanish", "las canciones", "cancion"),
        ("russian", "и Библиотеки", "библиотека"),
        ("turkish", "IŞIKLAR İstanbul", "ışık istanbul"),
        ("greek", "ΒΙΒΛΙΟΘΗΚΕΣ", "βιβλιοθήκη"),
        ("english", "情報検索", "検索 情報"),
    ],
)
def test_query_matches_case_accent_and_suffix_variants(language, written, typed):
    index_analyser = Analyser(TextSettings(language=language))
    terms = set(index_analyser.analyse(Document("1", written)).terms) - {"_"}
    query_analyser = Analyser(TextSettings(language=language, accented=index_analyser.accented_forms))
    assert terms
    assert terms <= set(parse_query(typed, query_analyser).terms)
