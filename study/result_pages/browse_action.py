"""The actions of a live result page, and their encoding as the value of a submit button."""

from dataclasses import KW_ONLY, dataclass
from typing import Literal, Self

type BrowseVerb = Literal[
    "next", "back", "search", "mark", "unmark", "view", "zoom", "page", "open", "enter", "dismiss", "restore"
]


@dataclass(frozen=True, slots=True)
class BrowseAction:
    """A verb and its arguments. `str` joins them with hyphens, as in "view-list" or "open-2-3".

    That string is submitted in the field `action` and stored in `Interaction.button`. Numbers are 1-based.
    """

    verb: BrowseVerb
    _: KW_ONLY
    view_kind: str | None = None
    """The target of "view" and "zoom"."""
    page_number: int | None = None
    """The target of "page"."""
    group_position: int | None = None
    """The target of "enter", "dismiss" and "restore". For "open", the group whose summary has the title."""
    result_position: int | None = None
    """The target of "open": a position in the list or, with `group_position`, in the group's summary."""

    @classmethod
    def parse(cls, text: str) -> Self:
        """Parse the output of `str`. Raise ValueError if `text` is malformed."""
        match text.split("-"):
            case ["next" | "back" | "search" | "mark" | "unmark" as verb]:
                return cls(verb)
            case ["view" | "zoom" as verb, view_kind] if view_kind:
                return cls(verb, view_kind=view_kind)
            case ["page", number] if number.isdecimal():
                return cls("page", page_number=int(number))
            case ["enter" | "dismiss" | "restore" as verb, group] if group.isdecimal():
                return cls(verb, group_position=int(group))
            case ["open", result] if result.isdecimal():
                return cls("open", result_position=int(result))
            case ["open", group, result] if group.isdecimal() and result.isdecimal():
                return cls("open", group_position=int(group), result_position=int(result))
        raise ValueError(f'action must be a browse verb and its arguments, such as "open-3", got "{text}".')

    def __str__(self) -> str:
        parts = (self.verb, self.view_kind, self.page_number, self.group_position, self.result_position)
        return "-".join([str(part) for part in parts if part is not None])
