"""The form of a questionnaire step, and the template context of its questions."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from study.steps.base import FormData, StepForm, Visit
from surveys.evaluation import evaluate_answers, get_ordered_inputs, select_visible_questions
from surveys.fields import TextField
from surveys.number_parsing import get_decimal_separator
from surveys.questions.base import AnswerValues, Question, matches_pattern
from surveys.questions.choices import OTHER_OPTION

# The prefix keeps question ids such as "action" or "step" from colliding with the page's own fields.
_FIELD_PREFIX = "q"
_NO_ANSWER = " "  # The value of the radio button that clears a choice.


class QuestionnaireForm(StepForm):
    def __init__(
        self,
        data: FormData | None,
        visit: Visit,
        step_id: str,
        questions: Sequence[Question],
        previous_questions: Mapping[str, Sequence[Question]],
    ) -> None:
        """`previous_questions` maps the id of each previous questionnaire step to its questions."""
        self._visit = visit
        self._all_questions = questions
        answers_by_step: dict[str, dict[str, str]] = {}
        for answer_step_id, name, value in visit.session.answers.values_list("step", "question", "value"):
            answers_by_step.setdefault(answer_step_id, {})[name] = value
        self._previous_choices = {
            question.id: question.get_selected_answers(answers_by_step.get(previous_step_id, {}))
            for previous_step_id, step_questions in previous_questions.items()
            for question in step_questions
        }
        self.questions = select_visible_questions(questions, self._previous_choices)
        # A retry or a query reformulation repeats this step, which must then show its stored answers.
        self._stored_values: AnswerValues = answers_by_step.get(step_id, {})
        self._localised_stored_values: AnswerValues = self._stored_values
        for question in self.questions:
            self._localised_stored_values = question.localise_values(
                self._localised_stored_values, visit.study_document.language
            )
        fields = {
            name: TextField(visit.translate)
            for question in self.questions
            for name in self._get_input_names(question)
        }
        initial = {} if visit.has_restricted_access else self._localised_stored_values
        super().__init__(data, fields, prefix=_FIELD_PREFIX, initial=initial)

    def clean(self) -> dict[str, Any]:
        visit = self._visit
        values = dict(self.cleaned_data)
        if visit.has_restricted_access:
            # Stored answers were hidden, so a question that is left blank keeps its stored answer.
            for names in map(self._get_input_names, self.questions):
                if not any(map(values.get, names)):
                    values.update({name: self._localised_stored_values.get(name, "") for name in names})
        for question in self.questions:
            values.update(dict.fromkeys(self._list_cleared_names(question), ""))
        evaluation = evaluate_answers(
            self._all_questions,
            values,
            self._previous_choices,
            visit.translate,
            visit.study_document.language,
        )
        for question in self.questions:
            names = self._get_input_names(question)
            if question.id in evaluation.validation_errors and not any(name in self.errors for name in names):
                self.add_error(names[0], evaluation.validation_errors[question.id])
        return {"evaluation": evaluation}

    def describe_question(self, question: Question, seed: str) -> dict[str, Any]:
        translate = self._visit.translate
        inputs = [(control, self[control.name]) for control in get_ordered_inputs(question, seed, translate)]
        error = next((str(field.errors[0]) for _, field in inputs if field.errors), "")
        is_retry = self._visit.session.cursor and not self.is_bound and self._stored_values
        if is_retry and question.get_failed_check(self._stored_values) == "comprehension":
            error = translate("try_again")
        limits = question.describe_limits(translate)
        description = {
            "question": question,
            "inputs": inputs,
            "error": error,
            "limits": "" if error and error in limits else limits,
            "highlights_blank_rows": bool(error) and question.is_required and len(inputs) > 1,
        }
        if any(control.kind == "slider" for control, _ in inputs):
            description["decimal_separator"] = get_decimal_separator(self._visit.study_document.language)
        return description | self._describe_condition(question)

    def _describe_condition(self, question: Question) -> dict[str, str]:
        """Describe a `show_if` on a question of this page, as JSON for the script and as fallback text."""
        condition = question.show_if
        preceding_questions = {other.id: other for other in self.questions[: self.questions.index(question)]}
        if condition is None or condition.question not in preceding_questions:
            return {}
        translate = self._visit.translate
        controlling_question = preceding_questions[condition.question]
        patterns_by_answer = controlling_question.get_answer_patterns()
        patterns = [pattern for answer in condition.answers for pattern in patterns_by_answer[answer]]
        labels = [
            label
            for control in controlling_question.inputs(translate)
            for value, label in control.options
            if any(matches_pattern({control.name: value}, pattern) for pattern in patterns)
        ]
        if OTHER_OPTION in condition.answers and getattr(controlling_question, "other", False):
            labels = list(dict.fromkeys([*labels, translate("other")]))
        prefixed_patterns = [
            {self.add_prefix(name): value for name, value in pattern.items()} for pattern in patterns
        ]
        return {
            "condition_text": translate(
                "only_if", answers=" / ".join(labels), question=controlling_question.text
            ),
            "condition_json": json.dumps(prefixed_patterns),
        }

    def _list_cleared_names(self, question: Question) -> list[str]:
        """Return the inputs that "No answer" applies to: one row of a matrix, or a choice and its text."""
        names = self._get_input_names(question)
        cleared_names = [name for name in names if self.data.get(self.add_prefix(name)) == _NO_ANSWER]
        return names if question.id in cleared_names else cleared_names

    def _get_input_names(self, question: Question) -> list[str]:
        return [control.name for control in question.inputs(self._visit.translate)]
