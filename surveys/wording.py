"""The default participant-facing messages of questionnaires. A study can override each of them."""

from typing import Protocol

QUESTIONNAIRE_MESSAGES = {
    "required": "Required",
    "yes": "Yes",
    "no": "No",
    "other": "Other",
    "other_text": "If other, what?",
    "no_rank": "No rank",
    "no_answer": "No answer",
    "only_if": "Answer this only if you chose “{answers}” for “{question}”",
    "answer_missing": "Please answer this question.",
    "row_missing": "Please answer every row.",
    "option_unknown": "Please choose one of the options.",
    "other_missing": "Please say what the other is.",
    "choose_between": "Please choose from {least} to {most} options.",
    "choose_exactly": "Please choose exactly {count}.",
    "slider_end": "{value} {label}",
    "ranks_invalid": "Please give each option a rank of its own.",
    "number_invalid": "Please give a number in digits.",
    "number_ambiguous": "This could mean {integer} or {decimal}. Please type the one that you mean.",
    "whole_number_invalid": "Please give a whole number in digits.",
    "number_too_small": "Please give a number that is at least {least}.",
    "number_too_large": "Please give a number that is at most {most}.",
    "text_too_long": "This has {length} characters, and the limit is {limit}. Please shorten it.",
    "text_unusable": "This has a character that cannot be stored. Please type it again.",
    "try_again": "That is not right. Please read the instructions again, and have another try.",
}


class Say(Protocol):
    """Translates a message key into the study's wording, with `values` substituted for its placeholders."""

    def __call__(self, key: str, /, **values: object) -> str: ...
