import pytest
from hypothesis import given
from hypothesis import strategies as st

from search.documents import Document
from search.text import AnalysedText, Analyser, GoSeeList, TextSettings


def create_analyser(stemming="weak", **go_see):
    return Analyser(TextSettings(stemming=stemming, go_see=GoSeeList(**go_see)))


def test_words_are_alphanumeric_runs():
    assert create_analyser("none").extract_terms("X-ray_tubes, (B12)!") == ["x", "ray", "tubes", "b12"]


@pytest.mark.parametrize(
    ("written", "typed"),
    [
        ("Café", "cafe"),
        ("Cafe\u0301", "CAFÉ"),
        ("Straße", "STRASSE"),
        ("ﬁle", "file"),
        ("co\u00adop", "coop"),
    ],
)
def test_accents_case_and_ligatures_are_folded(written, typed):
    terms = create_analyser().extract_terms(written)
    assert terms != []
    assert create_analyser().extract_terms(typed) == terms


def test_non_latin_combining_marks_are_kept():
    assert create_analyser("none").extract_terms("हिन्दी мой мои") == ["हिन्दी", "мой", "мои"]


def test_stop_words_match_by_stem():
    assert create_analyser(stop_words=["study"]).extract_terms("Studies of studying") == ["of"]


def test_synonyms_map_to_first_member():
    analyser = create_analyser(synonyms=[["cad", "computer aided design"], ["disc", "disk"]])
    assert analyser.extract_terms("Computer-aided designs on disks") == ["cad", "on", "disc"]


def test_overlapping_synonym_groups_are_merged():
    analyser = create_analyser("none", synonyms=[["car", "auto"], ["motor", "wagon"], ["wagon", "auto"]])
    assert analyser.extract_terms("car auto motor wagon") == ["car"] * 4


def test_leftmost_longest_phrase_matches():
    analyser = create_analyser("none", phrases=["a b", "a b c", "c d", "b c"])
    assert analyser.extract_terms("a b c d a b x c d c") == ["a_b_c", "d", "a_b", "x", "c_d", "c"]


def test_phrase_can_contain_stop_words():
    analyser = create_analyser("none", stop_words=["of"], phrases=["cost of living"])
    assert analyser.extract_terms("of cost of living of") == ["cost_of_living"]


def test_phrase_does_not_span_title_and_abstract():
    text = create_analyser("none", phrases=["red wine"]).analyse(
        Document("1", "Seeing red", "Wine and red wine")
    )
    assert text.terms == ["seeing", "red", "wine", "and", "red_wine"]
    assert text.title_terms == ["seeing", "red"]


def test_filler_is_searchable_but_not_topical():
    analyser = Analyser()
    terms = analyser.extract_terms("The results for vitamin D in 1999")
    assert terms == ["result", "vitamin", "d", "1999"]
    assert list(filter(analyser.is_topical, terms)) == ["vitamin"]


@given(st.text(), st.text(), st.sampled_from(["weak", "strong", "none"]))
def test_analysed_text_pack_round_trip(title, abstract, stemming):
    text = create_analyser(stemming).analyse(Document("1", title, abstract))
    assert AnalysedText.unpack(*text.pack()) == text
    assert text.pack()[0].split() == text.terms
    assert len(text.terms) == len(text.surface_forms)


def test_function_words_do_not_match_by_stem():
    assert Analyser().extract_terms("ore or AR are canning, sinc since") == ["or", "ar", "can", "sinc"]


def test_stop_word_does_not_remove_its_synonyms():
    analyser = create_analyser(function_words=["it"], synonyms=[["it", "information technology", "ict"]])
    assert analyser.extract_terms("it is ICT") == ["is", "information_technologi"]
