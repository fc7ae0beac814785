"""Qrels and run files in TREC format, for trec_eval. Each final search is one TREC topic."""

import re
from collections.abc import Iterator
from urllib.parse import quote

from django.db.models import QuerySet

from study.export.scope import ExportScope
from study.models import Judgement, Result, Search


def iter_qrels_lines(scope: ExportScope) -> Iterator[str]:
    """Write grades below the relevance threshold as 0, since trec_eval counts any other as relevant."""
    iteration = "simulated" if scope.simulated else "0"  # Evaluation tools ignore this field.
    judgements = Judgement.objects.filter(result__search__in=_get_final_searches(scope)).order_by(
        "result__search", "result__rank"
    )
    for search_pk, document_id, grade, is_relevant in judgements.values_list(
        "result__search", "result__document__identifier", "grade", "relevant"
    ).iterator():
        yield f"{search_pk} {iteration} {_escape_whitespace(document_id)} {grade if is_relevant else 0}\n"


def iter_run_lines(scope: ExportScope) -> Iterator[str]:
    """Derive the score from the rank, since trec_eval would otherwise reorder tied results."""
    run_tag = f"{scope.study.slug}-simulated" if scope.simulated else scope.study.slug
    results = Result.objects.filter(search__in=_get_final_searches(scope)).order_by("search", "rank")
    for search_pk, document_id, rank, result_count in results.values_list(
        "search", "document__identifier", "rank", "search__size"
    ).iterator():
        yield f"{search_pk} Q0 {_escape_whitespace(document_id)} {rank} {result_count - rank + 1} {run_tag}\n"


def _escape_whitespace(identifier: str) -> str:
    return re.sub(r"\s", lambda match: quote(match[0]), identifier)


def _get_final_searches(scope: ExportScope) -> QuerySet[Search]:
    """Omit preview, practice and excluded searches, since the TREC formats have no column to mark them."""
    return scope.filter_rows(Search, "session__participant").filter(
        final=True, practice=False, session__excluded="", session__participant__kind=scope.kind
    )
