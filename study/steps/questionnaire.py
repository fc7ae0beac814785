"""The questionnaire step: one page of questions, with screening, attention and comprehension checks."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import zip_longest
from typing import Any, Literal, Self

from more_itertools import duplicates_everseen
from pydantic import Field, model_validator

from analysis.dataset.scale_values import parse_scale_values
from clusterstudy.common.constants import SessionStatus
from study.definition.document import StudyDocument
from study.definition.recruitment import FAILED_ATTENTION, FAILED_COMPREHENSION
from study.log import Log
from study.steps.base import FormData, Meaning, Move, Step, StepForm, Visit, since_query
from study.steps.questionnaire_form import QuestionnaireForm
from study.steps.rank_clusters import RankClusters
from surveys.evaluation import (
    SCORE_PREFIX,
    QuestionnaireEvaluation,
    get_ordered_inputs,
    get_scale_point_counts,
)
from surveys.questions import AnyQuestion
from surveys.questions.base import Input, Question
from surveys.wording import Say

_PROLIFIC_MIN_TRIES = 2


class Questionnaire(Step):
    """`Session.cursor` counts the failed attempts at the comprehension checks."""

    type: Literal["questionnaire"]
    show_clusters_at: str = Field(
        "", description="The id of the question above which the ranked clusters reappear."
    )
    tries: int = Field(
        2, ge=1, le=10, description="The number of attempts allowed at the comprehension checks."
    )
    questions: tuple[AnyQuestion, ...] = Field(
        min_length=1, description="The questions, in display order.", max_length=200
    )

    @model_validator(mode="after")
    def _validate_questions(self) -> Self:
        question_ids = [question.id for question in self.questions]
        point_counts_by_scale = get_scale_point_counts(self.questions)
        reserved_ids = [SCORE_PREFIX.rstrip(".")] if point_counts_by_scale else []
        duplicate_id = next(duplicates_everseen([*question_ids, *reserved_ids]), None)
        if duplicate_id is not None:
            raise ValueError(
                f'two questions have the id "{duplicate_id}", or it is reserved for scale scores. Rename one.'
            )
        for scale, point_counts in point_counts_by_scale.items():
            if len(point_counts) > 1:
                raise ValueError(
                    f'the items of the scale "{scale}" must have the same number of points, '
                    f"got {sorted(point_counts)}."
                )
        if self.show_clusters_at and self.show_clusters_at not in question_ids:
            raise ValueError(
                f'show_clusters_at is "{self.show_clusters_at}". Choose one of {", ".join(question_ids)}.'
            )
        return self

    def problems(self, previous_steps: Sequence[Step], study_document: StudyDocument[Step]) -> Iterator[str]:
        has_ranking = any(step.get_ranked_representations() for step in since_query(previous_steps) or ())
        if self.show_clusters_at and not has_ranking:
            yield "has show_clusters_at, but no clusters have been ranked yet. Move it after a ranking."
        is_prolific = study_document.recruitment.through == "prolific"
        if is_prolific and "comprehension" in self._get_check_kinds() and self.tries < _PROLIFIC_MIN_TRIES:
            yield f"has tries set to {self.tries}, but Prolific requires two or more. Increase tries."
        yield from self._iter_condition_errors(previous_steps)

    def _iter_condition_errors(self, previous_steps: Sequence[Step]) -> Iterator[str]:
        """Check that each `show_if` refers to possible answers of a preceding question."""
        preceding_questions: dict[str, Question] = {
            question.id: question
            for step in previous_steps
            if isinstance(step, Questionnaire)
            for question in step.questions
            if not question.skip
        }
        for question in self.questions:
            if question.skip:
                continue
            if condition := question.show_if:
                controlling_question = preceding_questions.get(condition.question)
                possible_answers = controlling_question.get_possible_answers() if controlling_question else ()
                if not possible_answers:
                    yield (
                        f'has a show_if in "{question.id}" that refers to "{condition.question}", '
                        "which is not an earlier choice question."
                    )
                elif not set(condition.answers) <= set(possible_answers):
                    yield (
                        f'has a show_if in "{question.id}" with an unknown answer. '
                        f"Use {', '.join(possible_answers)}."
                    )
            preceding_questions[question.id] = question

    def get_early_outcomes(self, study_document: StudyDocument[Step]) -> Collection[str]:
        outcomes = {"screening": SessionStatus.SCREENED_OUT.value, "comprehension": FAILED_COMPREHENSION}
        if study_document.attention_failures:
            outcomes["attention"] = FAILED_ATTENTION
        return {outcomes[check] for check in self._get_check_kinds() if check in outcomes}

    def meanings(self, translate: Say) -> Mapping[str, Meaning]:
        meanings = {}
        for question in self.questions:
            for control, rating in zip_longest(question.inputs(translate), question.iter_ratings({})):
                kind = _get_codebook_kind(control)
                meanings[control.name] = Meaning(
                    text=question.text,
                    coding=_describe_coding(control),
                    kind=kind,
                    options=_list_codebook_options(control, kind),
                    scales=rating.scales if rating else (),
                    reverse=bool(rating and rating.is_reverse_scored),
                    values=tuple(_get_labels_by_value(control)) if kind == "scale" else (),
                )
        skipped_names = {
            control.name
            for question in self.questions
            if question.skip
            for control in question.inputs(translate)
        }
        for scale, (point_count,) in get_scale_point_counts(self.questions).items():
            items = [
                f"{name} reversed" if meaning.reverse else name
                for name, meaning in meanings.items()
                if scale in meaning.scales and name not in skipped_names
            ]
            values = [
                float(value)
                for meaning in meanings.values()
                if scale in meaning.scales
                for value in meaning.values
            ]
            value_range = f"from {min(values, default=1):g} to {max(values, default=point_count):g}"
            meanings[SCORE_PREFIX + scale] = Meaning(
                text=f'The mean of the items of the scale "{scale}".',
                coding=f"{value_range}; {', '.join(items)}",
                kind="score",
            )
        return meanings

    def form(self, visit: Visit, data: FormData | None) -> QuestionnaireForm:
        previous_questions = {
            step.id: step.questions for step in visit.previous_steps if isinstance(step, Questionnaire)
        }
        return QuestionnaireForm(data, visit, self.id, self.questions, previous_questions)

    def context(self, visit: Visit, form: StepForm) -> dict[str, Any]:
        assert isinstance(form, QuestionnaireForm)
        previous_steps = visit.previous_steps
        clusters_by_representation = {}
        if self.show_clusters_at:
            clusters_by_representation = {
                step.representation: step.describe_displayed_clusters(visit)
                for step in since_query(previous_steps) or ()
                if isinstance(step, RankClusters)
            }
        # A comprehension check is shown with the instructions that it tests.
        instructions = None
        if "comprehension" in self._get_check_kinds():
            instructions = next(
                (step for step in reversed(previous_steps) if step.type == "instructions"), None
            )
        seed = self.get_shuffle_seed(visit)
        return {
            "items": [form.describe_question(question, seed) for question in form.questions],
            "clusters_by_representation": clusters_by_representation,
            "instructions": instructions,
        }

    def get_page_event_data(self, visit: Visit) -> dict[str, object]:
        orders = {}
        for question in self.questions:
            if not question.should_shuffle():
                continue
            controls = get_ordered_inputs(question, self.get_shuffle_seed(visit), visit.translate)
            if controls[0].kind == "radios":
                orders[question.id] = list(dict(controls[0].options))
            else:
                orders[question.id] = [control.name for control in controls]
        return {"orders": orders} if orders else {}

    def get_shuffle_seed(self, visit: Visit) -> str:
        return f"{visit.session.seed} {self.id}"

    def submit(self, visit: Visit, form: StepForm, log: Log) -> Move | SessionStatus:
        evaluation: QuestionnaireEvaluation = form.cleaned_data["evaluation"]
        session = log.session
        self.store_answers(log, evaluation.answers)
        if evaluation.inapplicable_answers:
            log.add_event("answers_not_asked_for", values=evaluation.inapplicable_answers)
        flagged_ids_by_kind = {
            **evaluation.failed_checks,
            "straight-lining": evaluation.straight_lined_question_ids,
        }
        for kind, question_ids in flagged_ids_by_kind.items():
            for question_id in question_ids:
                log.add_event("flagged", flag=kind, question=question_id)
                session.flags = list(dict.fromkeys([*session.flags, f"{kind}: {self.id}.{question_id}"]))

        if "screening" in evaluation.failed_checks:
            return SessionStatus.SCREENED_OUT
        if visit.study_document.has_failed_attention(session.flags):
            return SessionStatus.FAILED_CHECK
        if "comprehension" in evaluation.failed_checks:
            session.cursor += 1
            return Move.NEW_PAGE if session.cursor < self.tries else SessionStatus.FAILED_CHECK
        return Move.NEXT_STEP

    def _get_check_kinds(self) -> set[str]:
        return {getattr(question, "check", None) or "" for question in self.questions if not question.skip}


def _describe_coding(control: Input) -> str:
    """Return the label of `control`, followed by its value labels or its range."""
    parts = [control.label] if control.label else []
    if control.kind == "scale":
        parts += [f"{value} = {label}" for value, label in dict(control.options).items() if value != label]
    elif control.kind == "slider":
        parts.append(f"from {control.limits[0]:g} to {control.limits[1]:g}")
    return "; ".join(parts)


def _get_labels_by_value(control: Input) -> dict[str, str]:
    """Omit an option with an empty value, since it is stored as no answer."""
    return {value: label for value, label in control.options if value}


def _get_codebook_kind(control: Input) -> str:
    """Return the kind of `control`, or "radios" if its values cannot be analysed as that kind."""
    values = list(_get_labels_by_value(control))
    if control.kind in ("scale", "menu") and parse_scale_values(values) is None:
        return "radios"
    if control.kind == "tick" and not set(values) <= {"1"}:
        return "radios"
    return control.kind


def _list_codebook_options(control: Input, kind: str) -> tuple[str, ...]:
    labels_by_value = _get_labels_by_value(control)
    if kind == "radios":
        return tuple(labels_by_value)
    if kind == "scale":
        return tuple(labels_by_value.values())
    return ()
