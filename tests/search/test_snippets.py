import math

from hypothesis import given
from hypothesis import strategies as st

from search.passages import find_best_passage
from search.snippets import build_snippet
from search.text import Analyser

ANALYSER = Analyser()


def format_snippet(text, query, word_count=8):
    segments = build_snippet(text, set(ANALYSER.extract_terms(query)), ANALYSER, word_count)
    return "".join(f"[{text}]" if matches else text for text, matches in segments)


def test_snippet_starts_at_best_matching_sentence():
    text = "Foxes, foxes and foxes are all one two three four five. "
    text += "The red <b>fox</b> runs far away from here now."
    assert format_snippet(text, "red fox") == "… The [red] <b>[fox]</b> runs far away …"


def test_short_text_is_not_truncated():
    assert (
        format_snippet("(Data bases of co\u00adlour.)", "database color")
        == "([Data bases] of [co\u00adlour].)"
    )


def test_snippet_without_match_is_start_of_text():
    assert format_snippet("a b c d e f g h i j", "fox", 3) == "a b c …"


def test_empty_text_has_empty_snippet():
    assert format_snippet("", "fox") == ""


@given(
    st.lists(st.sampled_from(["fox", "red", "data base", " ", ". ", "情"]) | st.text(max_size=3)).map(
        "".join
    ),
    st.integers(1, 9),
)
def test_snippet_is_substring_with_matches_marked(text, word_count):
    terms = {"fox", "databas", "情"}
    segments = build_snippet(text, terms, ANALYSER, word_count)
    snippet_text = "".join(segment.text for segment in segments).removeprefix("… ").removesuffix(" …")
    assert snippet_text in text.replace("\n\n", " ")
    assert all(set(ANALYSER.extract_terms(segment.text)) <= terms for segment in segments if segment.matches)
    assert any(segment.matches for segment in segments) == bool(
        terms.intersection(ANALYSER.extract_terms(text))
    )


@given(
    st.lists(
        st.lists(st.sampled_from(["fox", "den", "cow", "pig", "the"]), min_size=1, max_size=6),
        min_size=1,
        max_size=26,
    )
)
def test_best_passage_matches_exhaustive_search(paragraphs):
    weights = {"fox": 1.5, "den": math.pi}

    def score_passage(passage):
        terms = [word for paragraph in passage for word in paragraph if word != "the"]
        length_norm = 1.2 * (0.25 + 0.75 * len(terms) / 30)
        score = sum(
            weight * terms.count(term) * 2.2 / (terms.count(term) + length_norm)
            for term, weight in weights.items()
        )
        return round(score, 9)

    def join_paragraphs(passage):
        return "\n\n".join(map(" ".join, passage))

    # Shortest first and then earliest, since max() returns the first of tied items.
    passages = [
        paragraphs[start : start + size]
        for size in range(1, 21)
        for start in range(len(paragraphs) - size + 1)
    ]
    best_passage = max(passages, key=score_passage)
    expected = join_paragraphs(best_passage) if score_passage(best_passage) else None
    assert find_best_passage(join_paragraphs(paragraphs), weights, 30, ANALYSER) == expected
