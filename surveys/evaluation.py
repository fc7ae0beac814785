"""Display logic, option order, validation and scale scoring for one questionnaire page."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from statistics import fmean

from clusterstudy.common.shuffle import shuffle_by_hash
from surveys.questions.base import AnswerValues, Input, InvalidAnswerError, Question
from surveys.questions.choices import OTHER_OPTION
from surveys.wording import Say

type SelectedAnswers = Mapping[str, set[str]]
"""The selected answers of each choice question, by question id."""

SCORE_PREFIX = "score."


def get_ordered_inputs(question: Question, seed: str, translate: Say) -> list[Input]:
    """Return the inputs, shuffled by the session's `seed` if the question is randomised. "Other" is last."""
    inputs = question.inputs(translate)
    if not question.should_shuffle():
        return inputs
    question_seed = f"{seed} {question.id}"
    if inputs[0].kind == "radios":
        shuffled_options = shuffle_by_hash(inputs[0].options, question_seed, lambda option: option[0])
        options = sorted(shuffled_options, key=lambda option: option[0] == OTHER_OPTION)
        return [replace(inputs[0], options=tuple(options)), *inputs[1:]]
    shuffled_inputs = shuffle_by_hash(inputs, question_seed, lambda control: control.name)
    return sorted(shuffled_inputs, key=lambda control: control.kind == "line")


def is_applicable(question: Question, selected_answers: SelectedAnswers) -> bool:
    """Evaluate the question's `show_if` condition."""
    condition = question.show_if
    if condition is None:
        return True
    return not selected_answers.get(condition.question, set()).isdisjoint(condition.answers)


def select_visible_questions(
    questions: Sequence[Question], previous_answers: SelectedAnswers
) -> list[Question]:
    """Return the questions to render. A `show_if` that refers to the same page is evaluated on submission."""
    visible_by_id: dict[str, Question] = {}
    for question in questions:
        if question.skip:
            continue
        depends_on_same_page = question.show_if is not None and question.show_if.question in visible_by_id
        if depends_on_same_page or is_applicable(question, previous_answers):
            visible_by_id[question.id] = question
    return list(visible_by_id.values())


@dataclass
class QuestionnaireEvaluation:
    validation_errors: dict[str, str] = field(default_factory=dict)
    """Messages by question id. If there are any, the other fields are incomplete."""
    answers: dict[str, str] = field(default_factory=dict)
    """Values by input name, and the score of each scale under `SCORE_PREFIX`."""
    inapplicable_answers: dict[str, str] = field(default_factory=dict)
    """Values that were entered in inapplicable questions or inputs, by input name."""
    failed_checks: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    """The ids of the failed questions, by kind of check."""
    straight_lined_question_ids: list[str] = field(default_factory=list)

    def add_answer(self, question: Question, values: AnswerValues, stored_values: AnswerValues) -> None:
        self.answers.update(stored_values)
        self.inapplicable_answers.update(
            {name: value for name, value in values.items() if value and not stored_values.get(name)}
        )
        if check := question.get_failed_check(stored_values):
            self.failed_checks[check].append(question.id)
        if question.is_straight_lined(stored_values):
            self.straight_lined_question_ids.append(question.id)


def evaluate_answers(
    questions: Sequence[Question],
    form_data: AnswerValues,
    previous_answers: SelectedAnswers,
    translate: Say,
    language: str = "en",
) -> QuestionnaireEvaluation:
    """Validate and score a submitted page. `previous_answers` are those of earlier pages."""
    evaluation = QuestionnaireEvaluation()
    selected_answers = dict(previous_answers)
    active_questions = [question for question in questions if not question.skip]
    for question in active_questions:
        values = {control.name: form_data.get(control.name, "") for control in question.inputs(translate)}
        selected_answers[question.id] = set()
        if not is_applicable(question, selected_answers):
            evaluation.inapplicable_answers.update({name: value for name, value in values.items() if value})
            continue
        try:
            stored_values = _validate_answer(question, values, language, translate)
        except InvalidAnswerError as error:
            evaluation.validation_errors[question.id] = str(error)
        else:
            evaluation.add_answer(question, values, stored_values)
            selected_answers[question.id] = question.get_selected_answers(stored_values)
    evaluation.answers.update(_compute_scale_scores(active_questions, evaluation.answers))
    return evaluation


def _validate_answer(question: Question, values: AnswerValues, language: str, translate: Say) -> AnswerValues:
    """Return the values to store, or raise InvalidAnswerError."""
    values = question.normalise_values(values, language, translate)
    if message := question.get_validation_error(values, translate):
        raise InvalidAnswerError(message)
    return question.stored(values)


def _compute_scale_scores(questions: Iterable[Question], answers: AnswerValues) -> dict[str, str]:
    """Return the mean item score of each scale.

    A scale with a missing item has an empty score, since a partial mean would look like a complete one.
    """
    item_scores_by_scale: dict[str, list[int | None]] = defaultdict(list)
    for question in questions:
        for rating in question.iter_ratings(answers):
            for scale in rating.scales:
                item_scores_by_scale[scale].append(rating.score)
    return {
        SCORE_PREFIX + scale: ""
        if None in item_scores
        else f"{fmean(score for score in item_scores if score is not None):.15g}"
        for scale, item_scores in item_scores_by_scale.items()
    }


def get_scale_point_counts(questions: Iterable[Question]) -> dict[str, set[int]]:
    """Return, for each scale, the distinct numbers of points among its items."""
    point_counts = defaultdict(set)
    for question in questions:
        for rating in question.iter_ratings({}):
            for scale in rating.scales:
                point_counts[scale].add(rating.point_count)
    return dict(point_counts)
