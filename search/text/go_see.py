"""Okapi's go-see list: stop words, synonyms and phrases for indexing (Kural, 1999, section 5.2)."""

from functools import cache
from importlib.resources import files

import yaml
from pydantic import BaseModel, ConfigDict, Field, field_validator

from search.text.tokeniser import split_words


class GoSeeList(BaseModel):
    """Stop words, synonyms and phrases. The three word lists also accept one space-separated string.

    Parameters
    ----------
    function_words : tuple of str
        Neither searched nor clustered. They are matched without stemming.
    stop_words : tuple of str
        Neither searched nor clustered. They are matched by stem.
    filler_words : tuple of str
        Searched, but never used to describe a cluster.
    synonyms : tuple of tuple of str
        Each group is indexed as one term.
    phrases : tuple of str
        Each phrase is indexed as one term.
    """

    model_config = ConfigDict(extra="forbid", frozen=True)

    function_words: tuple[str, ...] = Field((), description="Stop words that are matched without stemming.")
    stop_words: tuple[str, ...] = Field((), description="Stop words that are matched by stem.")
    filler_words: tuple[str, ...] = Field((), description="Searched, but never used to describe a cluster.")
    synonyms: tuple[tuple[str, ...], ...] = Field((), description="Each group is indexed as one term.")
    phrases: tuple[str, ...] = Field((), description="Each phrase is indexed as one term.")

    @field_validator("function_words", "stop_words", "filler_words", mode="before")
    @classmethod
    def _split_word_string(cls, words: object) -> object:
        return split_words(words) if isinstance(words, str) else words

    def merge_with(self, additions: GoSeeList) -> GoSeeList:
        # The added synonyms go first, since a term is named after the first member of its earliest group.
        return GoSeeList(
            function_words=self.function_words + additions.function_words,
            stop_words=self.stop_words + additions.stop_words,
            filler_words=self.filler_words + additions.filler_words,
            synonyms=additions.synonyms + self.synonyms,
            phrases=self.phrases + additions.phrases,
        )


@cache
def load_english_go_see() -> GoSeeList:
    text = files("search.text").joinpath("english.yaml").read_text(encoding="utf-8")
    return GoSeeList.model_validate(yaml.load(text, yaml.CBaseLoader))
