"""The state transitions of a live result page. This module does not write to the database."""

from collections.abc import Callable, Sequence

from clusterstudy.common.subset_path import GroupKey, SubsetPath
from study.models import Interaction, ResultView
from study.result_pages.browse_action import BrowseAction
from study.result_pages.page import BrowsePage
from study.result_pages.view_builder import ResultViewBuilder

# A mark inherits these fields from the interaction that opened the document.
_LOCATION_FIELDS = ("page", "result", "button", "subset", "subset_place", "subset_size", "position")


def apply_action(
    page: BrowsePage,
    action: BrowseAction,
    checked_positions: Sequence[int],
    create_view_builder: Callable[[], ResultViewBuilder],
    remainder_label: str,
) -> Interaction:
    """Return the unsaved interaction that results from `action`, which is one of `page.iter_actions()`.

    `checked_positions` are the groups whose checkboxes are checked. `create_view_builder` is called only if
    the action needs a new view. `remainder_label` is the title of a group that has no label.
    """
    view = page.view
    match action:
        case BrowseAction("open", result_position=int(position)):
            return _open_result(page, action, position)
        case BrowseAction("mark" | "unmark"):
            location = {name: getattr(page.latest_interaction, name) for name in _LOCATION_FIELDS}
            return Interaction(action=action.verb, view=view, **location)
        case BrowseAction("back"):
            return _build_back_interaction(page)
        case BrowseAction("page"):
            return _build_view_interaction("page", view, page=action.page_number)
        case BrowseAction("enter", group_position=int(position)):
            subset_view = create_view_builder().build_subset_view(view, [position], "list", remainder_label)
            return _build_view_interaction("zoom", subset_view)
        case BrowseAction("zoom", view_kind=str(kind)) if checked_positions:
            subset_view = create_view_builder().build_subset_view(
                view, checked_positions, kind, remainder_label
            )
            return _build_view_interaction("zoom", subset_view)
        case BrowseAction("zoom" | "view", view_kind=str(kind)):
            derived_view = create_view_builder().derive_view(view, kind)
            return _build_view_interaction("view", derived_view, button=str(action))
        case BrowseAction("dismiss" | "restore", group_position=int(position)):
            return _toggle_dismissal(page, action, position, create_view_builder())
    raise AssertionError(f'action "{action}" has no state transition.')


def _open_result(page: BrowsePage, action: BrowseAction, position: int) -> Interaction:
    view = page.view
    fields = {"page": page.latest_interaction.page, "button": str(action), "position": position}
    if action.group_position is None:
        rank = view.ranks[position - 1]
        interaction = _build_view_interaction("open", view, **fields)
    else:
        rank = page.groups_by_position[action.group_position]["links"][position - 1]
        interaction = _build_group_interaction("open", page, view, action.group_position, **fields)
    interaction.result = view.search.results.get(rank=rank)
    return interaction


def _build_back_interaction(page: BrowsePage) -> Interaction:
    """Close the open document or, if there is none, return to the last visited page of the parent view."""
    view = page.view
    if page.opened_result:
        latest = page.latest_interaction
        return _build_view_interaction("back", view, page=latest.page, button=latest.button)
    in_parent = page.task.interactions.filter(view=view.parent_id).select_related("view").latest("number")
    focused_action = BrowseAction("enter", group_position=view.place)
    return _build_view_interaction("back", in_parent.view, page=in_parent.page, button=str(focused_action))


def _toggle_dismissal(
    page: BrowsePage, action: BrowseAction, position: int, view_builder: ResultViewBuilder
) -> Interaction:
    view = view_builder.build_exclusion_view(page.view, set(page.view.dismissed) ^ {position})
    inverse_action = BrowseAction(
        "restore" if action.verb == "dismiss" else "dismiss", group_position=position
    )
    return _build_group_interaction(action.verb, page, view, position, button=str(inverse_action))


def _build_view_interaction(action: str, view: ResultView, **fields: object) -> Interaction:
    return _build_interaction(action, view, SubsetPath.parse(view.subset), len(view.ranks), fields)


def _build_group_interaction(
    action: str, current_page: BrowsePage, view: ResultView, group_position: int, **fields: object
) -> Interaction:
    group = current_page.groups_by_position[group_position]
    subset = SubsetPath.parse(view.subset).select_groups([GroupKey.parse(group["key"])])
    return _build_interaction(action, view, subset, len(group["ranks"]), fields)


def _build_interaction(
    action: str, view: ResultView, subset: SubsetPath, subset_size: int, fields: dict[str, object]
) -> Interaction:
    return Interaction(
        action=action,
        view=view,
        subset=str(subset),
        subset_place=subset.group_number,
        subset_size=subset_size,
        **fields,
    )
