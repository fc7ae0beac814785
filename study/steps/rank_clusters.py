"""The cluster ranking step: a rank and a comment for each cluster, shown in one representation."""

import json
from collections.abc import Collection, Iterator, Sequence
from typing import Any, Literal

from django import forms
from pydantic import Field

from clusterstudy.common.shuffle import shuffle_by_hash
from study.db.writes import build_insert_statements
from study.definition.document import StudyDocument
from study.definition.representation import RepresentationName
from study.log import Log
from study.models import Judgement, Ranking
from study.steps.base import FormData, Move, Step, StepForm, Visit, since_query
from surveys.fields import TextField
from surveys.wording import Say


class RankClusters(Step):
    """Clusters are numbered by display position. The browser never receives the algorithm's numbers."""

    type: Literal["rank_clusters"]
    representation: RepresentationName
    shuffle: bool = Field(False, description="Show the clusters in random order instead of the algorithm's.")

    def problems(self, previous_steps: Sequence[Step], study_document: StudyDocument[Step]) -> Iterator[str]:
        intervening_steps = since_query(previous_steps)
        if intervening_steps is None:
            yield "has no clusters to rank. Put a query step before it."
        elif any(self.representation in step.get_ranked_representations() for step in intervening_steps):
            yield f"ranks Rep-{self.representation} a second time. Choose another representation."

    def get_ranked_representations(self) -> Collection[str]:
        return {self.representation}

    def describe_displayed_clusters(self, visit: Visit) -> list[dict[str, Any]]:
        """Return the template context of each cluster. Members are omitted, to keep judgements blind."""
        clusters = [
            visit.search.clustering["clusters"][number - 1] for number in self.get_display_order(visit)
        ]
        return [
            {
                "number": position,
                "size": len(cluster["documents"]),
                **cluster["representations"][self.representation],
            }
            for position, cluster in enumerate(clusters, 1)
        ]

    def get_display_order(self, visit: Visit) -> list[int]:
        """Return the 1-based cluster numbers in display order."""
        numbers = list(range(1, len(visit.search.clustering["clusters"]) + 1))
        return shuffle_by_hash(numbers, f"{visit.session.seed} {self.id}") if self.shuffle else numbers

    def get_actions(self, visit: Visit) -> Collection[str]:
        search = visit.search
        has_fixed_query = getattr(visit.steps_by_id[search.step], "fixed_query", False)
        was_browsed = any(step.type == "browse" for step in since_query(visit.previous_steps) or ())
        is_query_locked = (
            has_fixed_query
            or was_browsed
            or search.rankings.exists()
            or Judgement.objects.filter(result__search=search).exists()
        )
        return {"next"} if is_query_locked else {"next", "reformulate"}

    def form(self, visit: Visit, data: FormData | None) -> StepForm:
        initial = {} if data or visit.has_restricted_access else self._load_draft_ranking(visit)
        return RankingForm(data, len(visit.search.clustering["clusters"]), initial, visit.translate)

    def _load_draft_ranking(self, visit: Visit) -> dict[str, str]:
        """Return the form values that were logged on reformulation, if the query was then kept."""
        event = visit.session.events.filter(type="reformulation", step=self.id).order_by("sequence").last()
        event_data = json.loads(event.data) if event else {}
        if event_data.get("search") != visit.search.pk:
            return {}
        return {name: str(value) for name, value in event_data["typed"].items()}

    def context(self, visit: Visit, form: StepForm) -> dict[str, Any]:
        clusters = self.describe_displayed_clusters(visit)
        for cluster in clusters:
            cluster["rank"] = form[f"rank-{cluster['number']}"]
            cluster["comment"] = form[f"comment-{cluster['number']}"]
        return visit.get_search_context() | {
            "clusters": clusters,
            "unclustered_count": len(visit.search.clustering["unclustered"]),
            "has_previous_ranking": visit.search.rankings.exists(),
        }

    def get_page_event_data(self, visit: Visit) -> dict[str, object]:
        return {
            "search": visit.search.pk,
            "representation": self.representation,
            "order": self.get_display_order(visit),
        }

    def submit(self, visit: Visit, form: StepForm, log: Log) -> Move:
        event_data = {"search": visit.search.pk, "representation": self.representation}
        if form.action == "reformulate":
            draft_values = {name: value for name, value in form.cleaned_data.items() if value}
            log.add_event("reformulation", **event_data, typed=draft_values)
            return Move.BACK_TO_QUERY
        task_steps = since_query(visit.previous_steps) or ()
        presentation_order = 1 + sum(isinstance(step, RankClusters) for step in task_steps)
        rankings = []
        for position, cluster_number in enumerate(self.get_display_order(visit), 1):
            fields = {
                "rank": form.cleaned_data[f"rank-{position}"],
                "comment": form.cleaned_data[f"comment-{position}"],
                "cluster": cluster_number,
                "position": position,
            }
            rankings.append(
                Ranking(
                    search=visit.search, representation=self.representation, turn=presentation_order, **fields
                )
            )
            log.add_event("rank", **event_data, **fields)
        log.pending_statements += build_insert_statements(rankings)
        return Move.NEXT_STEP


class RankingForm(StepForm):
    def __init__(
        self, data: FormData | None, cluster_count: int, initial: dict[str, str], translate: Say
    ) -> None:
        super().__init__(data, initial=initial)
        self._positions = range(1, cluster_count + 1)
        self._translate = translate
        for position in self._positions:
            self.fields[f"rank-{position}"] = forms.TypedChoiceField(
                label=translate("rank_of", number=position),
                choices=[*((rank, str(rank)) for rank in self._positions), ("", translate("no_rank"))],
                coerce=int,
                empty_value=None,
                required=False,
                error_messages={"invalid_choice": translate("rank_invalid", clusters=cluster_count)},
            )
            label = translate("comment_on", number=position)
            self.fields[f"comment-{position}"] = TextField(
                translate, label=label, widget=forms.Textarea({"rows": 1, "aria-label": label})
            )

    def clean(self) -> dict[str, Any]:
        if self.action == "next" and not any(
            self.data.get(f"rank-{position}") for position in self._positions
        ):
            raise forms.ValidationError(self._translate("rank_missing"))
        return self.cleaned_data
