"""A test collection's topics and qrels (relevance judgements)."""

from search.topics.qrels import load_qrels
from search.topics.topics import Topic, read_topics

__all__ = ["Topic", "load_qrels", "read_topics"]
