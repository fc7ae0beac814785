"""The Django form field for participants' free-text input."""

from typing import Any

from django import forms

from surveys.wording import Say

MAX_ANSWER_CHARACTERS = 20_000


class TextField(forms.Field):
    """Unstripped text. It has no maxlength attribute, which would silently truncate pasted text."""

    def __init__(self, translate: Say, max_characters: int = MAX_ANSWER_CHARACTERS, **options: Any) -> None:
        super().__init__(required=False, **options)
        self._translate = translate
        self._max_characters = max_characters

    def to_python(self, value: Any) -> str:
        text = str(value or "").replace("\r\n", "\n")  # Browsers submit line breaks as CRLF.
        if len(text) > self._max_characters:
            raise forms.ValidationError(
                self._translate("text_too_long", length=f"{len(text):,}", limit=f"{self._max_characters:,}")
            )
        if "\0" in text:
            raise forms.ValidationError(self._translate("text_unusable"))
        return text if text.strip() else ""
