"""The page on which a researcher adjudicates documents that have no qrels and no majority vote."""

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from study.export.scope import ExportScope
from study.models import Result, Study
from study.services import adjudication
from study.versions.snapshots import load_study_document
from study.views.console.base import get_request_user, render_console_page, requires_role

_PAGE_SIZE = 20
_MAX_PK_DIGITS = 17  # Any such number fits a signed 64-bit column.


@requires_role(Study)
def adjudicate_relevance(request: HttpRequest, study: Study) -> HttpResponse:
    if request.method == "POST":
        adjudication.save_adjudications(study, get_request_user(request), _parse_labels(request, study))
        messages.success(request, "Saved.")
        return redirect("console:relevance", study.slug)

    disputes = adjudication.find_disputes(ExportScope(study))
    disputes.sort(key=lambda dispute: dispute.relevant is not None)  # Pending disputes come first.
    page = Paginator(disputes, _PAGE_SIZE).get_page(request.GET.get("page"))
    results_by_pk = Result.objects.select_related(
        "document", "search__session__participant__version"
    ).in_bulk(dispute.result_pk for dispute in page)
    rows = []
    for dispute in page:
        result = results_by_pk[dispute.result_pk]
        participant = result.search.session.participant
        study_document = load_study_document(participant.version).conditions[participant.condition]
        topics_by_id = {topic.id: topic for topic in study_document.topics}
        rows.append((dispute, topics_by_id.get(dispute.topic_id), result.document.as_document()))
    pending_count = sum(dispute.relevant is None for dispute in disputes)
    return render_console_page(request, "relevance", study, page=page, rows=rows, pending_count=pending_count)


def _parse_labels(request: HttpRequest, study: Study) -> dict[tuple[str, str], bool]:
    """Return the submitted relevance labels by (topic id, document id), ignoring results of other studies.

    The form identifies results rather than disputes, because a vote may have resolved a dispute since the
    page was rendered.
    """
    labels_by_result_pk = {}
    for field_name, value in request.POST.items():
        pk_text = field_name.removeprefix("relevant-")
        if pk_text.isdecimal() and len(pk_text) <= _MAX_PK_DIGITS and value in ("0", "1"):
            labels_by_result_pk[int(pk_text)] = value == "1"
    results = Result.objects.filter(search__session__participant__study=study, pk__in=labels_by_result_pk)
    return {
        (topic_id, document_id): labels_by_result_pk[result_pk]
        for result_pk, topic_id, document_id in results.values_list(
            "pk", "search__topic", "document__identifier"
        )
    }
