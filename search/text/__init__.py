"""Text analysis: tokenisation, stop words, stemming and synonyms.

There are two pipelines. `analyser` produces index terms, and `sentences` produces tokens for phrase-based
clustering.
"""

from search.text.analyser import GAP, PHRASE_JOINER, AnalysedText, Analyser, TextSettings
from search.text.collection_statistics import CollectionStatistics
from search.text.go_see import GoSeeList

__all__ = [
    "GAP",
    "PHRASE_JOINER",
    "AnalysedText",
    "Analyser",
    "CollectionStatistics",
    "GoSeeList",
    "TextSettings",
]
