"""Tokenisation, case folding and accent folding."""

import re
import unicodedata
from collections.abc import Sequence
from itertools import pairwise

from search.text.cache import BoundedCache

_ZERO_WIDTH_SPACE = "\u200b"
# Only Latin and Greek letters lose their accents: Cyrillic й is a letter of its own, not и with a mark.
_ACCENT_PATTERN = re.compile("(?<=[\u0041-\u03ff])[\u0300-\u036f]+")
_LETTER_FOLDING_TABLE = str.maketrans(
    {"æ": "ae", "œ": "oe", "ø": "o", "ł": "l", "đ": "d", "ı": "i", "ё": "е"}
)


def _classify_character(code_point: int) -> str:
    """Return "w" for part of a word, "j" for an invisible joiner, "i" for an ideograph, or else a space."""
    character = chr(code_point)
    category = unicodedata.category(character)
    name = unicodedata.name(character, "")
    if category == "Cf" and character != _ZERO_WIDTH_SPACE:
        return "j"  # Soft hyphens and joiners occur inside words.
    if category[0] not in "LMN" or "VARIATION SELECTOR" in name:
        return " "
    # Chinese and Japanese have no spaces, so each ideograph or hiragana is a token.
    return "i" if name.startswith(("CJK", "HIRAGANA")) else "w"


def _translate_character(code_point: int) -> str:
    """Return a replacement for the character, such that spaces occur exactly at word boundaries."""
    character = chr(code_point)
    return {"w": character, "j": "", "i": f" {character} ", " ": " "}[_CHARACTER_CLASSES[code_point]]


_CHARACTER_CLASSES = BoundedCache(_classify_character)
WORD_BOUNDARY_TABLE = BoundedCache(_translate_character)
_BYTE_TRANSLATION_TABLE = bytes(ord(WORD_BOUNDARY_TABLE[byte]) if byte < 128 else byte for byte in range(256))


def split_words(text: str) -> list[str]:
    """Return the runs of letters and digits, as they were written."""
    if text.isascii():  # bytes.translate is several times faster than str.translate.
        return text.encode().translate(_BYTE_TRANSLATION_TABLE).decode().split()
    return text.translate(WORD_BOUNDARY_TABLE).split()


def join_words(words: Sequence[str]) -> str:
    """Join `words` with spaces, except within Chinese and Japanese text."""
    text = " ".join(words)
    if text.isascii():
        return text
    text = words[0]
    for previous_word, word in pairwise(words):
        has_ideograph = "i" in (previous_word[-1] + word[0]).translate(_CHARACTER_CLASSES)
        needs_space = not has_ideograph or previous_word.isascii() or word.isascii()
        text += f" {word}" if needs_space else word
    return text


def find_word_spans(text: str) -> list[tuple[int, int]]:
    """Return the start and end offsets of each word in `split_words(text)`."""
    return [match.span() for match in re.finditer("w[wj]*|i", text.translate(_CHARACTER_CLASSES))]


def fold_word(word: str) -> str:
    """Return `word` without case, accents or ligatures."""
    if word.isascii():
        return word.lower()
    decomposed = unicodedata.normalize("NFKD", word).casefold()
    unaccented = unicodedata.normalize("NFC", _ACCENT_PATTERN.sub("", decomposed))
    # A few compatibility characters, such as ½, decompose into punctuation or spaces.
    return "".join(split_words(unaccented)).translate(_LETTER_FOLDING_TABLE) or word


def fold_case(word: str) -> str:
    """Return `word` without case or ligatures, but with its accents."""
    lowercase = unicodedata.normalize("NFKC", word.replace("İ", "i")).lower()
    return "".join(split_words(lowercase)) or word
