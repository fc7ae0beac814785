"""Factories of small result lists. A document's id is its index."""

from clustering import Results
from search.documents import Document


def make_results(abstracts, query=""):
    documents = [Document(str(index), "", abstract) for index, abstract in enumerate(abstracts)]
    return Results.from_documents(query, documents)


def make_results_from_titles(titles, query="", *, abstract="", analyser=None, background=None):
    documents = [Document(str(index), title, abstract) for index, title in enumerate(titles)]
    return Results.from_documents(query, documents, analyser, background)
