"""Reads questions.csv, answers.csv, and the researcher's qualitative codes for free-text answers."""

import re
import unicodedata
from pathlib import Path

from analysis.dataset.csv_reader import ExportTableReader, is_missing
from analysis.dataset.numeric_options import parse_numeric_options
from analysis.dataset.records import QuestionData
from analysis.dataset.scale_values import derive_scale_values, parse_scale_values
from analysis.dataset.sessions import SessionsById, require_session
from search.documents import get_id_sort_key

type _QuestionKey = tuple[str, str, str, str]
"""Version, condition, step id and question id."""


def read_answers(directory: Path, sessions: SessionsById) -> dict[QuestionData, str]:
    """Fill in `SessionData.answers`, and return the wording of each question.

    A question that is not in questions.csv has its id as its wording.
    """
    questions, wordings = _read_questions(directory / "questions.csv")
    reader = ExportTableReader(
        directory / "answers.csv", "session", "step", "question", "value", verbatim=["value"]
    )
    unlisted_questions = set()
    for session_id, step_id, question_id, value in reader:
        session = require_session(reader, sessions, session_id)
        question = questions.get((session.version, session.condition, step_id, question_id))
        if question is None:
            question = QuestionData(step_id, reader.require_nonempty("question", question_id))
            unlisted_questions.add(question)
        if question in session.answers:
            raise reader.create_error(f'duplicate row: session "{session_id}" answers {question.name} twice.')
        session.answers[question] = _parse_answer(reader, question, value)
    return wordings | {question: question.id for question in sorted(unlisted_questions)}


def _parse_answer(reader: ExportTableReader, question: QuestionData, value: str) -> str | float:
    if question.kind == "radios" and question.options:
        value = reader.parse_free_text("value", value)
        if option := _find_option(question, value):
            return option
        if value:
            raise reader.create_error(
                f'value is "{value}", which is no option of {question.name}. A spreadsheet may have '
                "converted it to a date or a number. Use the table as it was exported."
            )
    if not question.is_numeric:
        return reader.parse_free_text("value", value)
    number = reader.parse_optional_float("value", value.strip())
    if number is None:
        return ""
    if question.kind == "scale" and number not in question.point_values:
        allowed_values = f"an integer in 1..{len(question.options)}"
        if question.values:
            allowed_values = "one of " + ", ".join(f"{point:.15g}" for point in question.values)
        raise reader.create_error(f'value is "{value}". For {question.name} it must be {allowed_values}.')
    return number


def _find_option(question: QuestionData, value: str) -> str | None:
    """Match `value` to an option by its text or, failing that, by its numeric value."""
    text = " ".join(value.strip().splitlines())
    if text in question.options:
        return text
    try:
        number = float(text.replace(",", "."))
    except ValueError:
        return None
    option_values = parse_numeric_options(question.options)
    return next((option for option, option_value in option_values.items() if option_value == number), None)


def _read_questions(path: Path) -> tuple[dict[_QuestionKey, QuestionData], dict[QuestionData, str]]:
    """Return the questions by key, and the latest wording of each in presentation order."""
    if not path.exists():
        return {}, {}
    questions: dict[_QuestionKey, QuestionData] = {}
    sortable_wordings = []
    optional = ("coding", "kind", "options", "scales", "reverse", "position", "values")
    reader = ExportTableReader(
        path, "version", "condition", "step", "question", "text", optional=optional, verbatim=["options"]
    )
    for version, condition, step_id, question_id, text, *metadata in reader:
        coding, kind, options, scales, reverse, position, values = metadata
        key = (version, condition, step_id, question_id)
        if key in questions:
            raise reader.create_error(f"duplicate row: question {step_id}.{question_id} is listed twice.")
        question = QuestionData(
            step=step_id,
            id=question_id,
            coding="" if is_missing(coding) else coding,
            kind=kind,
            options=() if is_missing(options.strip()) else tuple(options.strip().splitlines()),
            scales=() if is_missing(scales) else tuple(scales.split()),
            reverse=reader.parse_boolean("reverse", reverse or "0"),
        )
        if kind == "scale":
            question = _add_scale_values(reader, question, options, values)
        questions[key] = question
        parsed_position = reader.parse_optional_integer("position", position) or 0
        sort_key = (get_id_sort_key(version), condition, parsed_position)
        sortable_wordings.append((sort_key, question, text))
    return questions, {question: text for _, question, text in sorted(sortable_wordings)}


def _add_scale_values(
    reader: ExportTableReader, question: QuestionData, options_cell: str, values_cell: str
) -> QuestionData:
    """Return `question` with the values of its points. `options_cell` is not stripped."""
    labels = tuple(re.split(r"\r\n?|\n", options_cell))  # Unlike `question.options`, with every empty label.
    if is_missing(values_cell):
        values = derive_scale_values(labels, question.coding)
        if values is None:
            return question
    else:
        values = tuple(values_cell.split())
        if len(values) != len(labels):
            raise reader.create_error(
                f"{question.name} has {len(values)} values and {len(labels)} options. "
                "It must have one value for each option."
            )
    numbers = parse_scale_values(values)
    if numbers is None:
        return question._replace(kind="radios", options=values)
    question = question._replace(options=labels)
    return question if numbers == question.point_values else question._replace(values=numbers)


def read_codes(path: Path, sessions: SessionsById) -> None:
    """Fill in `SessionData.codes`. One cell may hold several codes, separated by semicolons."""
    reader = ExportTableReader(path, "session", "question", "code")
    for session_id, question_name, cell in reader:
        session = require_session(reader, sessions, session_id)
        matches = [question for question in session.answers if question_name in (question.name, question.id)]
        if len(matches) != 1:
            problem = "several answers" if matches else "no answer"
            raise reader.create_error(
                f'session "{session_id}" has {problem} to "{question_name}". Write it as step.question.'
            )
        answer_codes = session.codes.setdefault(matches[0], [])
        for code in _split_codes(reader.parse_free_text("code", cell)):
            if code in answer_codes:
                raise reader.create_error(f'duplicate row: this answer already has the code "{code}".')
            answer_codes.append(code)


def _split_codes(text: str) -> list[str]:
    """Codes are typed by hand, so case, whitespace and Unicode form are normalised."""
    normalised = unicodedata.normalize("NFKC", text).lower()
    codes = (" ".join(code.split()) for code in normalised.split(";"))
    return [code for code in codes if code]
