"""The browse step: a live result page for opening and marking documents, with an optional time limit."""

import math
import time
from collections.abc import Collection, Iterator, Sequence
from functools import partial
from typing import Any, Literal

from django import forms
from pydantic import Field

from clusterstudy.common.constants import TaskGoal
from clusterstudy.common.subset_path import SubsetPath
from search.engines.base import EngineError
from study.definition.document import StudyDocument
from study.determinism import get_current_time
from study.log import Log, lock_session, measure_elapsed_ms
from study.models import BrowseTask, Interaction
from study.result_pages import actions
from study.result_pages.browse_action import BrowseAction
from study.result_pages.config import ResultPageConfig
from study.result_pages.page import BrowsePage
from study.result_pages.view_builder import ResultViewBuilder
from study.steps.base import FormData, Move, Step, StepForm, Visit, since_query
from study.steps.query import QueryForm, QueryStep

_SCORED_ALGORITHMS = ("stc", "frequent-sets")
_LOGGED_INTERACTION_FIELDS = ("subset", "subset_place", "subset_size", "position", "seconds", "server_ms")


class BrowseStep(ResultPageConfig, Step):
    type: Literal["browse"]
    goal: TaskGoal = Field("explore", description="With find_one, the first mark ends the task.")
    time_limit_seconds: int | None = Field(
        None, ge=1, le=86_400, description="Measured by the server, from when the first results are sent."
    )

    @property
    def allows_break(self) -> bool:
        return not self.time_limit_seconds

    @property
    def shows_snippets(self) -> bool:
        return True

    def problems(self, previous_steps: Sequence[Step], study_document: StudyDocument[Step]) -> Iterator[str]:
        intervening_steps = since_query(previous_steps)
        if intervening_steps is None:
            yield "has no results to show. Put a query step before it."
            return
        query_step = previous_steps[-len(intervening_steps) - 1]
        assert isinstance(query_step, QueryStep)
        if self.ad and query_step.algorithm not in _SCORED_ALGORITHMS:
            yield (
                f'has ad set, which needs cluster scores. The algorithm of "{query_step.id}" must be '
                f"{' or '.join(_SCORED_ALGORITHMS)}, got {query_step.algorithm}."
            )
        is_search_assessed = any(step.type in ("rank_clusters", "judge") for step in intervening_steps)
        if is_search_assessed and self.new_queries and not query_step.fixed_query:
            yield "could replace a search that has been ranked or judged. Set new_queries to false."

    def get_required_representations(self) -> Collection[str]:
        shows_clusters = self.allows_dismissal or not {"clusters", "combined"}.isdisjoint(self.views)
        return [self.representation] if shows_clusters else []

    def prepare_page(self, visit: Visit) -> None:
        """Store the initial view of a new search. The first search creates the task and starts its timer."""
        latest = self._fetch_latest_interaction(visit)
        if latest and latest.view.search_id == visit.search.pk:
            visit.request_cache[self.id] = BrowsePage(self, latest)
            return
        start_time = time.perf_counter()
        view = self.create_view_builder(visit).build_initial_view()
        accepts_queries = self.new_queries and not (
            self.get_query_step(visit).fixed_query or visit.searcher.engine_config.fixed_queries
        )
        interaction = Interaction(
            action="search" if latest else "start", view=view, server_ms=measure_elapsed_ms(start_time)
        )
        with lock_session(visit.session) as log:
            if log.session.turn != visit.session.turn or self._fetch_latest_interaction(visit) != latest:
                return  # A concurrent request, from another tab, has already changed the page.
            if latest:
                task = latest.task
            else:
                task = log.session.tasks.create(
                    step=self.id,
                    search=visit.search,
                    interface=self.name,
                    goal=self.goal,
                    takes_queries=accepts_queries,
                    limit_seconds=self.time_limit_seconds,
                    started_at=get_current_time(),
                )
            _store_interaction(interaction, task, latest, log)

    def get_page(self, visit: Visit) -> BrowsePage:
        if self.id not in visit.request_cache:
            latest = self._fetch_latest_interaction(visit)
            assert latest
            visit.request_cache[self.id] = BrowsePage(self, latest)
        page: BrowsePage = visit.request_cache[self.id]
        return page

    def get_query_step(self, visit: Visit) -> QueryStep:
        query_step = visit.steps_by_id[visit.search.step]
        assert isinstance(query_step, QueryStep)
        return query_step

    def create_view_builder(self, visit: Visit) -> ResultViewBuilder:
        query_step = self.get_query_step(visit)
        return ResultViewBuilder(
            config=self,
            search=visit.search,
            searcher=visit.searcher,
            algorithm=query_step.clustering_algorithm,
            display=query_step.display,
            clusters_on_snippets=query_step.cluster_on == "snippets",
        )

    def get_actions(self, visit: Visit) -> Collection[str]:
        return {str(action) for action in self.get_page(visit).iter_actions()}

    def form(self, visit: Visit, data: FormData | None) -> StepForm:
        return BrowseForm(data, self, visit)

    def context(self, visit: Visit, form: StepForm) -> dict[str, Any]:
        page = self.get_page(visit)
        remaining_seconds = page.remaining_seconds
        context = visit.get_search_context() | {
            "page": page,
            "view": page.view,
            "remaining_seconds": None if remaining_seconds is None else max(0, math.ceil(remaining_seconds)),
            "tabs": _list_view_buttons(visit, "view", page.tab_view_kinds),
            "zoom_targets": _list_view_buttons(visit, "zoom", page.zoom_view_kinds),
        }
        if page.is_past_deadline:
            return context | {"is_past_deadline": True}
        return context | page.get_context(hide_marks=visit.has_restricted_access)

    def get_page_event_data(self, visit: Visit) -> dict[str, object]:
        page = self.get_page(visit)
        return {
            "search": page.view.search_id,
            "view": page.view.pk,
            "interaction": page.latest_interaction.number,
        }

    def submit(self, visit: Visit, form: StepForm, log: Log) -> Move:
        page = self.get_page(visit)
        action = BrowseAction.parse(form.action)
        if action.verb == "next":
            ending = BrowseTask.Ending.TIME_UP if page.is_past_deadline else BrowseTask.Ending.FINISHED
            return _end_task(page, ending, log)
        if form.cleaned_data["is_late"]:
            log.add_event("too_late", action=form.action, seconds=page.task.get_elapsed_seconds())
            return Move.NEW_PAGE
        if action.verb == "search":
            return self._submit_query(visit, form, log)
        _store_interaction(form.cleaned_data["interaction"], page.task, page.latest_interaction, log)
        if action.verb == "mark" and self.goal == "find_one":
            return _end_task(page, BrowseTask.Ending.FOUND, log)
        return Move.NEW_PAGE

    def _submit_query(self, visit: Visit, form: StepForm, log: Log) -> Move:
        query_step = self.get_query_step(visit)
        query_form = form.cleaned_data["query_form"]
        execution = query_form.cleaned_data["execution"]
        if query_step.submit(visit, query_form, log) is Move.NEXT_STEP:
            return Move.NEW_PAGE
        outcome = query_step.classify_outcome(execution, visit)
        message = visit.translate(outcome, count=execution.result_count, least=query_step.min_results)
        form.add_error("query", message)
        return Move.SAME_PAGE

    def _fetch_latest_interaction(self, visit: Visit) -> Interaction | None:
        interactions = Interaction.objects.filter(task__session=visit.session, task__step=self.id)
        latest = interactions.select_related("task", "view", "result__document").order_by("number").last()
        if latest and latest.view.search_id == visit.search.pk:
            latest.view.search = visit.search  # Saves a query.
        return latest


class BrowseForm(StepForm):
    def __init__(self, data: FormData | None, step: BrowseStep, visit: Visit) -> None:
        self._step = step
        self._visit = visit
        self._page = step.get_page(visit)
        view = self._page.view
        phrases = view.phrases if step.refine and self._page.task.takes_queries else []
        self.phrases_by_field_name = {f"phrase-{number}": phrase for number, phrase in enumerate(phrases, 1)}
        is_index_subset = SubsetPath.parse(view.subset).group_kind == "index"
        fields: dict[str, forms.Field] = {
            "query": forms.CharField(
                label=visit.translate("your_query"), required=False, initial=visit.search.query
            )
        }
        for name in self.phrases_by_field_name:
            fields[name] = forms.BooleanField(required=False, initial=is_index_subset)
        super().__init__(data, fields)

    def list_phrase_fields(self) -> list[tuple[forms.BoundField, str]]:
        return [(self[name], phrase) for name, phrase in self.phrases_by_field_name.items()]

    def clean(self) -> dict[str, Any]:
        # The deadline applies to the arrival of the request, so processing time cannot make an action late.
        is_late = self._page.is_past_deadline
        if is_late or self.errors:
            return {"is_late": is_late}
        action = BrowseAction.parse(self.action)
        if action.verb == "next":
            return {"is_late": False}
        if action.verb == "search":
            return {"is_late": False, "query_form": self._validate_query_form()}
        return {"is_late": False, "interaction": self._build_interaction(action)}

    def _build_interaction(self, action: BrowseAction) -> Interaction:
        start_time = time.perf_counter()
        checked_positions = [
            position for position in self._page.groups_by_position if self.data.get(f"entry-{position}")
        ]
        try:
            interaction = actions.apply_action(
                self._page,
                action,
                checked_positions,
                create_view_builder=partial(self._step.create_view_builder, self._visit),
                remainder_label=self._visit.translate("all_others"),
            )
        except EngineError:
            raise forms.ValidationError(self._visit.translate("view_failed")) from None
        interaction.server_ms = measure_elapsed_ms(start_time)
        return interaction

    def _validate_query_form(self) -> QueryForm:
        """Append the checked phrases to the typed query, and run it."""
        typed_query = self.cleaned_data["query"]
        quoted_phrases = (
            f'"{phrase}"' for name, phrase in self.phrases_by_field_name.items() if self.cleaned_data[name]
        )
        query = " ".join([typed_query, *(phrase for phrase in quoted_phrases if phrase not in typed_query)])
        query_form = QueryForm({"query": query}, self._step.get_query_step(self._visit), self._visit, None)
        if not query_form.is_valid():
            raise forms.ValidationError({"query": query_form.errors["query"].as_data()})
        return query_form


def _list_view_buttons(
    visit: Visit, verb: Literal["view", "zoom"], view_kinds: Sequence[str]
) -> list[tuple[BrowseAction, str]]:
    """Return the action and the label of the button for each of `view_kinds`."""
    return [(BrowseAction(verb, view_kind=kind), visit.translate(f"view_{kind}")) for kind in view_kinds]


def _store_interaction(
    interaction: Interaction, task: BrowseTask, previous: Interaction | None, log: Log
) -> None:
    view = interaction.view
    if view.pk is None:
        view.task = task
        view.save()
    interaction.task = task
    interaction.number = previous.number + 1 if previous else 1
    interaction.seconds = task.get_elapsed_seconds() if previous else 0
    interaction.save()
    log.add_event(
        "interaction",
        number=interaction.number,
        action=interaction.action,
        search=view.search_id,
        view=view.pk,
        kind=view.kind,
        list_page=interaction.page,
        document=interaction.result.document.identifier if interaction.result else None,
        **{name: getattr(interaction, name) for name in _LOGGED_INTERACTION_FIELDS},
    )


def _end_task(page: BrowsePage, ending: BrowseTask.Ending, log: Log) -> Move:
    task = page.task
    task.ending = ending
    task.seconds = min(task.get_elapsed_seconds(), task.limit_seconds or math.inf)
    task.save()
    log.add_event("task_ended", ending=ending, seconds=task.seconds)
    return Move.NEXT_STEP
