import pytest

from search.text.stemming import apply_strong_stemmer, apply_weak_stemmer


def parse_pairs(text):
    return [pair.split(">") for pair in text.split()]


# The examples of steps 1 and 5 in Porter (1980), carried through both steps.
@pytest.mark.parametrize(
    ("word", "stem"),
    parse_pairs(
        "caresses>caress ponies>poni caress>caress cats>cat motoring>motor sing>sing hopping>hop "
        "falling>fall hissing>hiss failing>fail filing>file sizing>size happy>happi sky>sky probate>probat "
        "rate>rate cease>ceas controll>control roll>roll"
    ),
)
def test_weak_stemmer_matches_porter_examples(word, stem):
    assert apply_weak_stemmer(word) == stem


# As printed in the sample representations of Kural (1999).
@pytest.mark.parametrize(
    ("word", "stem"),
    parse_pairs(
        "interface>interfac necessary>necessari relational>relational software>softwar united>united "
        "applications>application inis>inis science>scienc countries>countri established>established"
    ),
)
def test_weak_stemmer_matches_thesis_examples(word, stem):
    assert apply_weak_stemmer(word) == stem


@pytest.mark.parametrize(
    ("word", "stem"), parse_pairs("measurement>measur consistently>consist plastered>plaster")
)
def test_strong_stemmer_removes_derivational_suffixes(word, stem):
    assert apply_strong_stemmer(word) == stem


@pytest.mark.parametrize("stemmer", [apply_weak_stemmer, apply_strong_stemmer])
@pytest.mark.parametrize(("word", "stem"), parse_pairs("formulae>formula analysis>analysis corpus>corpus"))
def test_latin_and_greek_suffixes(stemmer, word, stem):
    assert stemmer(word) == stem
