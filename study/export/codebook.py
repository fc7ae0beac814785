"""The codebook: the wording and coding of each question, by study version and condition."""

import re
from dataclasses import replace
from typing import NamedTuple

from analysis.dataset.numeric_options import parse_numeric_options
from study.export.redaction import Redactor
from study.export.scope import ExportScope
from study.steps.base import Meaning
from study.versions.snapshots import load_study_document


class CodebookKey(NamedTuple):
    version: int | None
    condition: str
    step: str
    question: str


def build_codebook(scope: ExportScope) -> dict[CodebookKey, Meaning]:
    redactor = Redactor(map(load_study_document, scope.get_versions()))
    return {
        CodebookKey(version.number, condition, step.id, question_id): replace(
            meaning, text=redactor.redact_text(meaning.text)
        )
        for version in scope.get_versions()
        for condition, study_document in load_study_document(version).conditions.items()
        for step in study_document.iter_steps()
        for question_id, meaning in step.meanings(study_document.translate).items()
    }


def parse_answer_value(value: str, meaning: Meaning) -> object:
    """Convert a numeric answer to a number. As text, CSV formula escaping would prefix its minus sign."""
    if meaning.kind == "radios":
        number = parse_numeric_options(meaning.options).get(value)
        if number is not None:
            return int(number) if number.is_integer() else number
    if not (meaning.is_numeric and re.fullmatch(r"[-+]?[\d.]+(e-?\d+)?", value)):
        return value
    return int(value) if value.lstrip("-+").isdecimal() else float(value)
