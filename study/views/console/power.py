"""The power analysis page."""

from collections.abc import Sequence

from django import forms
from django.http import HttpRequest, HttpResponse

from analysis import Behaviour
from analysis.plan import Primary
from analysis.simulation.power_options import (
    DEFAULT_EFFECT_SIZE,
    MAX_EFFECT_SIZE,
    MAX_TOPICS,
    RANDOM_TERMS,
    PowerOptions,
    parse_power_options,
)
from clusterstudy.common.errors import InputError
from study.models import Study
from study.services.power import analyse_draft_power
from study.services.studies import get_draft_source
from study.versions.validation import validate_study_document
from study.views.console.base import ConsoleForm, render_console_page, requires_role

_DEFAULTS = PowerOptions()
_VARIANCE_HELP = {
    "topic": "Topics differ in every arm alike.",
    "topic_arm": "The effect differs between topics.",
    "participant": "Participants differ in every arm alike.",
    "participant_arm": "The effect differs between participants.",
}


def _create_number_field(label: str, help_text: str, **limits: float) -> forms.FloatField:
    return forms.FloatField(label=label, help_text=help_text, required=False, **limits)  # type: ignore[arg-type]


class PowerForm(ConsoleForm):
    """Every field is optional, so that the page opens with a result."""

    primary = forms.TypedChoiceField(label="Primary test", coerce=int, empty_value=None, required=False)
    effect_size = _create_number_field(
        "Effect size",
        f"In standard deviations. Default: {DEFAULT_EFFECT_SIZE}.",
        min_value=0.01,
        max_value=MAX_EFFECT_SIZE,
    )
    difference = _create_number_field("Or a difference", "In the outcome's unit, or in percentage points.")
    sd = _create_number_field("Standard deviation", "Of one observation, in the same unit.", min_value=0)
    against = forms.ChoiceField(
        label="Test a ranking against",
        choices=[("chance", "Its chance level"), ("zero", "Zero")],
        required=False,
    )
    topics = forms.IntegerField(
        min_value=0, max_value=MAX_TOPICS, required=False, help_text="Default: the draft's. 0 for own topics."
    )
    target = forms.IntegerField(
        label="Target power",
        min_value=1,
        max_value=99,
        required=False,
        help_text=f"In percent. Default: {_DEFAULTS.target}.",
    )
    dropout = _create_number_field(
        "Dropout", f"A proportion. Default: {_DEFAULTS.behaviour.dropout}.", min_value=0, max_value=0.9
    )
    sessions = forms.IntegerField(
        min_value=1, max_value=100, required=False, help_text="Planned for each participant. Default: 1."
    )
    pilot = forms.ChoiceField(
        label="Variances from",
        choices=[("", "The defaults"), ("real", "This study's participants so far")],
        required=False,
    )

    def __init__(self, request: HttpRequest, primaries: Sequence[Primary]) -> None:
        super().__init__(request, bound=True)
        choices = [(str(number), primary.name) for number, primary in enumerate(primaries, 1)]
        self.set_choices("primary", [("", "All"), *choices])
        for name in RANDOM_TERMS:
            self.fields[name] = _create_number_field(
                f"Proportion of variance: {name}", _VARIANCE_HELP[name], min_value=0, max_value=1
            )

    def build_options(self) -> PowerOptions:
        values = {name: value for name, value in self.cleaned_data.items() if value not in (None, "")}
        return parse_power_options(
            {name: values[name] for name in values.keys() & PowerOptions.model_fields}
            | {
                "variance": [(name, values[name]) for name in RANDOM_TERMS if name in values],
                "behaviour": {name: values[name] for name in values.keys() & Behaviour.model_fields},
            }
        )


@requires_role(Study)
def power_analysis(request: HttpRequest, study: Study) -> HttpResponse:
    try:
        source = get_draft_source(study)
        primaries = validate_study_document(source).base.analysis.primary
    except InputError as error:
        return render_console_page(request, "power", study, validation_errors=str(error).splitlines())
    if not primaries:
        return render_console_page(request, "power", study, has_no_tests=True)
    form = PowerForm(request, primaries)
    results = []
    if form.is_valid():
        with form.capture_input_errors():
            choices = form.cleaned_data
            results = analyse_draft_power(
                study, source, form.build_options(), choices["primary"], use_pilot=bool(choices["pilot"])
            )
    return render_console_page(request, "power", study, form=form, results=results)
