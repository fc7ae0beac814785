"""The analysis, simulation and export pages."""

import base64
import hashlib
from collections.abc import Sequence
from uuid import UUID

from django import forms
from django.conf import settings
from django.http import FileResponse, Http404, HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, redirect
from django.template.loader import render_to_string
from django.utils.csp import CSP
from django.views.decorators.csp import csp_override

from analysis import Behaviour
from analysis.plan import MAX_LEVEL
from clusterstudy.common.constants import ParticipantKind
from clusterstudy.common.errors import InputError
from study.export.schema import EXPORT_TABLES
from study.export.scope import ExportScope
from study.models import Role, Study
from study.services import exports, reports
from study.simulation.effects import EFFECT_DESCRIPTION, format_arms, list_arms, parse_effects
from study.simulation.runner import MAX_PARTICIPANTS
from study.versions.snapshots import filter_published_versions, load_study_document
from study.views.console.base import ConsoleForm, get_request_user, render_console_page, requires_role

_MAX_CODES_BYTES = 50_000_000
_REPORT_STYLE = render_to_string("report/report.css")
_REPORT_STYLE_HASH = base64.b64encode(hashlib.sha256(_REPORT_STYLE.encode()).digest()).decode()
# A report embeds its figures as data: URLs, and its stylesheet is inlined.
_REPORT_CSP: dict[str, Sequence[str]] = settings.SECURE_CSP | {
    "img-src": [CSP.SELF, "data:"],
    "style-src": [CSP.SELF, f"'sha256-{_REPORT_STYLE_HASH}'"],
}


class ReportForm(ConsoleForm):
    kind = forms.ChoiceField(label="Participants", choices=[("real", "Real"), ("simulated", "Simulated")])
    condition = forms.ChoiceField(required=False)
    version = forms.ChoiceField(required=False)
    k = forms.IntegerField(label="k up to", min_value=1, max_value=MAX_LEVEL)
    codes = forms.FileField(label="Your codes for free text", required=False)

    def __init__(self, request: HttpRequest, study: Study, options: reports.StoredReportOptions) -> None:
        super().__init__(request, initial=options._asdict())
        versions = list(filter_published_versions(study))
        condition_ids = dict.fromkeys(
            condition_id for version in versions for condition_id in load_study_document(version).conditions
        )
        self._set_filter_choices("condition", list(condition_ids))
        self._set_filter_choices("version", [str(version.number) for version in versions])

    def _set_filter_choices(self, field_name: str, values: list[str]) -> None:
        self.set_choices(field_name, [("", "All"), *((value, value) for value in values)])

    def clean_codes(self) -> bytes | None:
        file = self.cleaned_data["codes"]
        if not file:
            return None
        if file.size > _MAX_CODES_BYTES:
            raise forms.ValidationError(
                f"The codes file must be at most {_MAX_CODES_BYTES // 10**6} MB, got {file.size:,} bytes."
            )
        return bytes(file.read())


@requires_role(Study, write_role=Role.VIEWER)
def analysis(request: HttpRequest, study: Study) -> HttpResponse:
    options = reports.get_default_options(study)
    codes = None
    if request.method == "POST":
        form = ReportForm(request, study, options)
        if not form.is_valid():
            return render_console_page(request, "analysis", study, form=form)
        codes = form.cleaned_data.pop("codes")
        options = reports.StoredReportOptions(**form.cleaned_data)
    report = reports.get_or_start_report(study, options, codes)
    return redirect("console:report", study.slug, report.pk)


@csp_override(_REPORT_CSP)
@requires_role(Study)
def report_detail(request: HttpRequest, study: Study, key: UUID) -> HttpResponse:
    report = study.reports.defer("archive", "codes").filter(pk=key).first()
    if report is None:
        return redirect("console:analysis", study.slug)
    form = ReportForm(request, study, reports.StoredReportOptions(**report.options))
    return render_console_page(
        request,
        "analysis",
        study,
        form=form,
        report=report,
        report_css=_REPORT_STYLE,
        is_out_of_date=reports.is_out_of_date(report),
        error_message=report.error,
    )


@requires_role(Study)
def download_report(request: HttpRequest, study: Study, key: UUID, name: str) -> HttpResponseBase:
    report = get_object_or_404(study.reports.defer("body").exclude(archive=None), pk=key)
    if name not in (reports.HTML_FILENAME, reports.ARCHIVE_FILENAME):
        raise Http404
    kind = report.options["kind"]
    prefix = study.slug if kind == ParticipantKind.REAL else f"{study.slug}-{kind}"
    file = reports.open_report_file(report, get_request_user(request), name)
    return FileResponse(file, as_attachment=True, filename=f"{prefix}-{name}")


class SimulationForm(ConsoleForm):
    participants = forms.IntegerField(min_value=1, max_value=MAX_PARTICIPANTS, initial=30)

    def __init__(self, request: HttpRequest, study: Study) -> None:
        super().__init__(request)
        for name, schema in Behaviour.model_json_schema()["properties"].items():
            field_class = forms.IntegerField if schema["type"] == "integer" else forms.FloatField
            self.fields[name] = field_class(
                min_value=schema["minimum"],
                max_value=schema["maximum"],
                initial=schema["default"],
                help_text=f"{schema['description'].capitalize()}.",
            )
        effects_help = f"Optional. One ARM=SIZE per line: {EFFECT_DESCRIPTION}."
        if study.current:
            arms = list_arms(load_study_document(study.current).conditions)
            effects_help += f" The arms are {format_arms(arms)}."
        self.fields["effects"] = forms.CharField(
            required=False, widget=forms.Textarea({"rows": 2}), help_text=effects_help
        )


@requires_role(Study)
def simulate(request: HttpRequest, study: Study) -> HttpResponse:
    form = SimulationForm(request, study)
    if form.is_valid():
        with form.capture_input_errors():
            participant_count = form.cleaned_data.pop("participants")
            effects = parse_effects(filter(str.strip, form.cleaned_data.pop("effects").splitlines()))
            report = reports.start_simulation(
                study, get_request_user(request), participant_count, Behaviour(**form.cleaned_data), effects
            )
            return redirect("console:report", study.slug, report.pk)
    return render_console_page(request, "simulate", study, form=form, tab="analysis")


@requires_role(Study)
def export(request: HttpRequest, study: Study) -> HttpResponse:
    return render_console_page(request, "export", study, tables=EXPORT_TABLES)


@requires_role(Study)
def download_export(request: HttpRequest, study: Study, name: str) -> HttpResponseBase:
    scope = ExportScope(
        study,
        previews="previews" in request.GET,
        recruiter_ids="recruiter_ids" in request.GET,
        simulated="simulated" in request.GET,
    )
    try:
        file = exports.open_export(scope, get_request_user(request), name)
    except InputError as error:
        return render_console_page(request, "export", study, tables=EXPORT_TABLES, error_message=str(error))
    return FileResponse(file, as_attachment=True, filename=exports.get_download_name(scope, name))
