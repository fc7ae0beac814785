"""Okapi's weak and strong stemmers, as Kural (1999, section 5.3.4.2) describes them.

Both follow Porter (1980), turn a final "ae" into "a", and keep a final "s" after "i" or "u".
"""

import Stemmer

_NON_PLURAL_SUFFIXES = ("is", "us")


def apply_weak_stemmer(word: str) -> str:
    """Apply Porter's steps 1 and 5, except for "-ed". No library exposes the individual steps."""
    if len(word) <= 2:
        return word
    word = _strip_ing_suffix(_strip_plural_suffix(_strip_latin_plural_suffix(word)))
    if word.endswith("y") and "v" in _get_consonant_vowel_pattern(word[:-1]):
        word = word[:-1] + "i"
    if word.endswith("e"):
        stem = word[:-1]
        measure = _compute_porter_measure(stem)
        if measure > 1 or (measure == 1 and not _has_short_final_syllable(stem)):
            word = stem
    return word[:-1] if word.endswith("ll") and _compute_porter_measure(word) > 1 else word


def apply_strong_stemmer(word: str) -> str:
    """Apply all five of Porter's steps."""
    if len(word) <= 2:
        return word
    stem = apply_snowball_stemmer("porter", _strip_latin_plural_suffix(word))
    return word if word.endswith(_NON_PLURAL_SUFFIXES) and stem == word[:-1] else stem


def apply_snowball_stemmer(algorithm: str, word: str) -> str:
    # A Stemmer is not thread-safe, and creating one costs less than a lock.
    return str(Stemmer.Stemmer(algorithm, 0).stemWord(word)) or word


def _strip_latin_plural_suffix(word: str) -> str:
    return word[:-1] if word.endswith("ae") else word


def _strip_plural_suffix(word: str) -> str:
    if word.endswith(("sses", "ies")):
        return word[:-2]
    return word if word.endswith(("ss", *_NON_PLURAL_SUFFIXES)) else word.removesuffix("s")


def _strip_ing_suffix(word: str) -> str:
    stem = word.removesuffix("ing")
    if stem == word or "v" not in _get_consonant_vowel_pattern(stem):
        return word
    if stem.endswith(("at", "bl", "iz")):
        return stem + "e"
    if stem[-2:] == stem[-1] * 2 and _get_consonant_vowel_pattern(stem).endswith("c"):
        return stem if stem.endswith(("l", "s", "z")) else stem[:-1]
    return stem + "e" if _compute_porter_measure(stem) == 1 and _has_short_final_syllable(stem) else stem


def _get_consonant_vowel_pattern(word: str) -> str:
    """Map each letter to "c" (consonant) or "v" (vowel). After a consonant, y is a vowel."""
    pattern = ""
    for letter in word:
        is_vowel = letter in "aeiou" or (letter == "y" and pattern.endswith("c"))
        pattern += "v" if is_vowel else "c"
    return pattern


def _compute_porter_measure(word: str) -> int:
    """Compute Porter's m, the number of vowel-consonant sequences."""
    return _get_consonant_vowel_pattern(word).count("vc")


def _has_short_final_syllable(word: str) -> bool:
    """Test Porter's condition *o."""
    return _get_consonant_vowel_pattern(word).endswith("cvc") and word[-1] not in "wxy"
