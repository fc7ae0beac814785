"""Downloads of a version's preregistration, and of a report's replication package."""

import io
from uuid import UUID

from django.contrib import messages
from django.http import FileResponse, Http404, HttpRequest
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, redirect

from clusterstudy.common.constants import ParticipantKind
from clusterstudy.common.errors import InputError
from study.models import Study
from study.services import preregistration, replication
from study.views.console.base import get_request_user, requires_role


@requires_role(Study)
def download_preregistration(request: HttpRequest, study: Study, number: int) -> HttpResponseBase:
    version = get_object_or_404(study.versions, number=number)
    file_format = request.GET.get("format", "html")
    if file_format not in preregistration.FILE_FORMATS:
        raise Http404
    text = preregistration.render_for_version(version, get_request_user(request), file_format)
    filename = f"{study.slug}-preregistration-{number}.{file_format}"
    return FileResponse(io.BytesIO(text.encode()), as_attachment=True, filename=filename)


@requires_role(Study)
def download_replication_package(request: HttpRequest, study: Study, key: UUID) -> HttpResponseBase:
    report = get_object_or_404(study.reports.defer("body", "archive").exclude(archive=None), pk=key)
    try:
        file = replication.open_replication_package(report, get_request_user(request))
    except InputError as error:
        messages.error(request, str(error))
        return redirect("console:report", study.slug, report.pk)
    kind = report.options["kind"]
    prefix = study.slug if kind == ParticipantKind.REAL else f"{study.slug}-{kind}"
    return FileResponse(file, as_attachment=True, filename=f"{prefix}-{replication.PACKAGE_FILENAME}")
