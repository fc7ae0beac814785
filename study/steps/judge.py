"""The judge step: a relevance judgement of every result, in the stored random order."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any, Literal, NamedTuple, Self

from django import forms
from django.db.models import Count, QuerySet
from pydantic import Field, model_validator

from study.db.prepared_queries import PreparedQuery
from study.db.writes import build_insert_statements
from study.definition.document import StudyDocument
from study.log import Log
from study.models import Judgement, Result, Search, Session
from study.steps.base import FormData, Move, Step, StepForm, Visit, get_submitted_action, since_query
from surveys.questions.base import OptionLabels


class JudgementOption(NamedTuple):
    value: str
    label: str
    shortcut_key: str


@PreparedQuery
def _fetch_results_in_range(search_pk: int, first_position: int, last_position: int) -> QuerySet[Result]:
    results = Result.objects.filter(
        search=search_pk, position__gte=first_position, position__lte=last_position
    )
    return (
        results.order_by("position")
        .select_related("document", "judgement")
        .defer("document__metadata", "document__terms", "document__words")
    )


@PreparedQuery
def _fetch_search_with_judged_count(search_pk: int) -> QuerySet[Search]:
    return Search.objects.filter(pk=search_pk).only("pk").annotate(judged=Count("results__judgement"))


class JudgeStep(Step):
    """In the one_at_a_time layout, `Session.cursor` indexes the current result. A review follows the last."""

    type: Literal["judge"]
    layout: Literal["one_at_a_time", "list"] = Field(
        "one_at_a_time", description="One result per page, or all on one page."
    )
    show: Literal["abstract", "snippet"] = Field("abstract", description="The text under each title.")
    grades: OptionLabels = Field(
        (), max_length=9, description="For graded judgements: the label of each grade, from 0 up."
    )
    relevant_from: int | None = Field(None, ge=1, description="The lowest grade that counts as relevant.")

    @model_validator(mode="after")
    def _validate_relevance_threshold(self) -> Self:
        if self.grades and not 0 < (self.relevant_from or 0) < len(self.grades):
            raise ValueError(
                f"grades needs a relevant_from of 1 to {len(self.grades) - 1}, "
                f"got {self.relevant_from or 'none'}."
            )
        if self.relevant_from and not self.grades:
            raise ValueError(f"relevant_from ({self.relevant_from}) needs grades. Set both, or neither.")
        return self

    @property
    def shows_snippets(self) -> bool:
        return self.show == "snippet"

    @property
    def template_name(self) -> str:
        return f"participant/judge_{self.layout}.html"

    def problems(self, previous_steps: Sequence[Step], study_document: StudyDocument[Step]) -> Iterator[str]:
        intervening_steps = since_query(previous_steps)
        if intervening_steps is None:
            yield "has no results to judge. Put a query step before it."
        elif any(isinstance(step, JudgeStep) for step in intervening_steps):
            yield "judges the same results a second time. Remove it."

    def get_actions(self, visit: Visit) -> Collection[str]:
        if self.layout == "list":
            return {"next", "save"}
        if visit.has_restricted_access or not visit.session.cursor:
            return {"next"}
        if self._get_page_positions(visit):
            return {"next", "back"}
        return {"next", *(f"change-{position}" for position in range(1, visit.search.size + 1))}

    def form(self, visit: Visit, data: FormData | None) -> StepForm:
        # A partly judged list is stored, so `submit` reports its missing judgements afterwards.
        is_required = self.layout == "one_at_a_time" and get_submitted_action(data) == "next"
        choices = [(option.value, option.label) for option in self._list_options(visit)]
        messages = dict.fromkeys(["required", "invalid_choice"], visit.translate("judgement_missing"))
        fields = {
            _get_field_name(position): forms.TypedChoiceField(
                choices=choices, coerce=int, empty_value=None, required=is_required, error_messages=messages
            )
            for position in self._get_page_positions(visit)
        }
        return StepForm(data, fields)

    def context(self, visit: Visit, form: StepForm) -> dict[str, Any]:
        positions = self._get_page_positions(visit)
        options = self._list_options(visit)
        results = self._load_page_results(visit)
        if visit.has_restricted_access and len(positions) != 1:
            results = [result for result in results if _get_grade(result) is None]
        items = [self._describe_result(visit, form, result, options) for result in results]
        if len(positions) == 1 and _get_grade(results[0]) is None:
            # Results are judged in order, so the position of the first unjudged one saves a count query.
            judged_count = positions[0] - 1
        else:
            judged_count = self._count_judgements(visit)
        return visit.get_search_context() | {
            "items": items,
            "unjudged_items": [item for item in items if item["errors"]],
            "item": items[0] if positions and items else None,
            "judgement_options": options,
            "judged_count": judged_count,
            "is_review": not positions,
        }

    def get_page_event_data(self, visit: Visit) -> dict[str, object]:
        event_data: dict[str, object] = {"search": visit.search.pk}
        positions = self._get_page_positions(visit)
        if len(positions) == 1:
            event_data["position"] = positions[0]
            event_data["document"] = self._load_page_results(visit)[0].document.identifier
        return event_data

    def submit(self, visit: Visit, form: StepForm, log: Log) -> Move:
        positions = self._get_page_positions(visit)
        # Read under the session lock, since another tab may have stored judgements.
        results = _fetch_results_in_range(visit.search.pk, positions.start, positions.stop - 1)
        is_revisit = all(_get_grade(result) is not None for result in results)
        unjudged_positions = self._store_judgements(results, form, log)
        if self.layout == "one_at_a_time":
            return self._move_cursor(visit, form.action, log.session, is_revisit=is_revisit)
        if form.action == "save":
            return Move.SAME_PAGE
        for position in unjudged_positions:
            form.add_error(_get_field_name(position), visit.translate("judgement_missing"))
        return Move.SAME_PAGE if unjudged_positions else Move.NEXT_STEP

    def _move_cursor(self, visit: Visit, action: str, session: Session, *, is_revisit: bool) -> Move:
        result_count = visit.search.size
        if action == "back":
            session.cursor -= 1
        elif action.startswith("change-"):
            session.cursor = int(action.removeprefix("change-")) - 1
        elif session.cursor == result_count:
            return Move.NEXT_STEP
        elif is_revisit and self._count_judgements(visit) == result_count:
            session.cursor = result_count  # Return to the review.
        else:
            session.cursor += 1
        return Move.NEW_PAGE

    def _describe_result(
        self, visit: Visit, form: StepForm, result: Result, options: Sequence[JudgementOption]
    ) -> dict[str, Any]:
        field_name = _get_field_name(result.position)
        grade = None if visit.has_restricted_access else _get_grade(result)
        stored_value = "" if grade is None else str(grade)
        return {
            "position": result.position,
            "document": result.document.as_document(),
            "passage": result.passage,
            "snippet": result.snippet,
            "field_name": field_name,
            "stored_value": stored_value,
            "value": form.data[field_name] if _has_changed_choice(form, field_name) else stored_value,
            "label": next((option.label for option in options if option.value == stored_value), ""),
            "is_relevant": self._is_relevant(grade),
            "errors": form.errors.get(field_name),
        }

    def _list_options(self, visit: Visit) -> list[JudgementOption]:
        if self.grades:
            return [JudgementOption(str(grade), label, str(grade)) for grade, label in enumerate(self.grades)]
        return [
            JudgementOption("1", visit.translate("relevant"), "r"),
            JudgementOption("0", visit.translate("not_relevant"), "n"),
        ]

    def _is_relevant(self, grade: int | None) -> bool | None:
        return None if grade is None else grade >= (self.relevant_from or 1)

    def _get_page_positions(self, visit: Visit) -> range:
        """Return the positions to be judged on the current page. The review has none."""
        all_positions = range(1, visit.search.size + 1)
        cursor = visit.session.cursor
        return all_positions if self.layout == "list" else all_positions[cursor : cursor + 1]

    def _load_page_results(self, visit: Visit) -> list[Result]:
        """Return the results on the current page. The review shows all of them."""
        if "results" not in visit.request_cache:
            positions = self._get_page_positions(visit) or range(1, visit.search.size + 1)
            visit.request_cache["results"] = _fetch_results_in_range(
                visit.search.pk, positions[0], positions[-1]
            )
        results: list[Result] = visit.request_cache["results"]
        return results

    def _count_judgements(self, visit: Visit) -> int:
        search = _fetch_search_with_judged_count(visit.search.pk)[0]
        return int(vars(search)["judged"])

    def _store_judgements(self, results: list[Result], form: StepForm, log: Log) -> list[int]:
        """Store the page's new and changed judgements. Return the positions that still have none."""
        judgements = []
        unjudged_positions = []
        for result in results:
            field_name = _get_field_name(result.position)
            grade = form.cleaned_data[field_name]
            previous_grade = _get_grade(result)
            if grade is None and previous_grade is None:
                unjudged_positions.append(result.position)
            if grade is None or grade == previous_grade:
                continue
            if previous_grade is not None and not _has_changed_choice(form, field_name):
                continue
            is_relevant = self._is_relevant(grade)
            judgements.append(Judgement(result_id=result.pk, grade=grade, relevant=bool(is_relevant)))
            grade_data = {"grade": grade, "previous_grade": previous_grade} if self.grades else {}
            log.add_event(
                "judgement",
                search=result.search_id,
                document=result.document.identifier,
                position=result.position,
                relevant=is_relevant,
                previous=self._is_relevant(previous_grade),
                **grade_data,
            )
        log.pending_statements += build_insert_statements(judgements, replace=True)
        return unjudged_positions


def _get_field_name(position: int) -> str:
    return f"relevant-{position}"


def _get_grade(result: Result) -> int | None:
    return result.judgement.grade if hasattr(result, "judgement") else None


def _has_changed_choice(form: StepForm, field_name: str) -> bool:
    """Return whether the submitted value differs from the one that the page was rendered with.

    A list that is open in two tabs resubmits stale judgements, which must not overwrite newer ones.
    """
    return form.data.get(field_name, "") not in ("", form.data.get(f"stored-{field_name}"))
