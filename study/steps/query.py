"""The query step: runs the query, and stores the results and clusters that later steps show."""

import logging
import random
import time
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from typing import Any, Literal, Self

from django import forms
from django.conf import settings
from django.db.models import QuerySet
from pydantic import Field, ValidationInfo, field_validator, model_validator

from clustering import ALGORITHMS, REPRESENTATIONS, Algorithm, Display, cluster_and_describe
from clustering.serialisation import SerialisedClustering
from clusterstudy.common.errors import InputError
from search.engines.base import EngineError
from search.query import MAX_QUERY_CHARACTERS, MAX_QUERY_WORDS
from search.snippets import SnippetSegment
from study.collections.searcher import Searcher, SearchResults
from study.counterbalancing import list_rotated_topics
from study.db.statements import execute_statements
from study.db.writes import build_insert_statements
from study.definition.document import StudyDocument, TopicConfig
from study.definition.frozen import is_draft
from study.determinism import draw_seed
from study.log import Log, measure_elapsed_ms
from study.models import Result, Search
from study.steps.base import FormData, Move, Step, StepForm, Visit
from surveys.fields import TextField

logger = logging.getLogger(__name__)

_DEFAULT_MIN_RESULTS = 10
_MIN_CLUSTERS_TO_RANK = 2


@dataclass
class SearchExecution:
    """An executed query and its output. `search_results` is None if the engine failed."""

    query: str
    engine_errors: list[str]
    search_results: SearchResults | None = None
    clustering: SerialisedClustering = field(
        default_factory=lambda: SerialisedClustering(clusters=[], unclustered=[])
    )
    snippets: list[list[SnippetSegment]] = field(default_factory=list)
    server_ms: float | None = None

    @property
    def result_count(self) -> int:
        return len(self.search_results.results) if self.search_results else 0


class QueryStep(Step):
    type: Literal["query"]
    need: Literal["own", "assigned", "earlier"] = Field(
        "own",
        description="The information need: the participant's own, an assigned topic, or their earlier query.",
    )
    topic: str | None = Field(
        None, description="For an assigned need: a fixed topic, which is excluded from the rotation."
    )
    fixed_query: bool = Field(False, description="The topic's query, or the earlier one, cannot be changed.")
    practice: bool = Field(False, description="The search is marked as practice, and is not analysed.")
    results: int = Field(50, ge=2, le=1_000, description="How many results are clustered and judged.")
    min_results: int = Field(
        default_factory=lambda data: min(_DEFAULT_MIN_RESULTS, data.get("results", _DEFAULT_MIN_RESULTS)),
        ge=2,
        description=(
            "With fewer, the participant is asked for another query. Default: 10, or results if fewer."
        ),
    )
    suggestions: tuple[str, ...] = Field((), description="Example queries, shown under the search box.")
    best_passages: bool = Field(True, description="Cluster a long document by its best passage.")
    cluster_on: Literal["text", "snippets"] = Field(
        "text",
        description=("Cluster on the full stored text, or only on query-biased snippets."),
    )
    algorithm: str = Field(
        "c3m", description="The clustering algorithm.", json_schema_extra={"enum": [*ALGORITHMS]}
    )
    parameters: dict[str, Any] = Field({}, validate_default=True, description="The algorithm's parameters.")
    display: Display = Field(Display(), description="Options for cluster labels and summaries.")

    @field_validator("algorithm")
    @classmethod
    def _validate_algorithm(cls, name: str, info: ValidationInfo) -> str:
        if is_draft(info) and name not in ALGORITHMS:
            raise ValueError(f'unknown algorithm "{name}". Choose one of {", ".join(ALGORITHMS)}.')
        return name

    @field_validator("parameters")
    @classmethod
    def _complete_parameters(cls, parameters: dict[str, Any], info: ValidationInfo) -> dict[str, Any]:
        algorithm = ALGORITHMS.get(info.data.get("algorithm", ""))
        if algorithm and is_draft(info):
            return algorithm.model_validate(parameters).model_dump()
        return parameters

    @model_validator(mode="after")
    def _validate_result_counts(self, info: ValidationInfo) -> Self:
        if self.min_results > self.results:
            raise ValueError(f"min_results ({self.min_results}) must not exceed results ({self.results}).")
        if is_draft(info) and self.results > (max_results := self.clustering_algorithm.max_results):
            raise ValueError(f"results is {self.results}, and {self.algorithm} takes at most {max_results}.")
        return self

    @property
    def clustering_algorithm(self) -> Algorithm:
        _require_plugins([self.algorithm], ALGORITHMS)
        return ALGORITHMS[self.algorithm].model_validate(self.parameters)

    @property
    def uses_rotated_topic(self) -> bool:
        return self.need == "assigned" and self.topic is None and not self.skip

    def list_possible_topic_ids(self, study_document: StudyDocument[Step]) -> Sequence[str]:
        if self.uses_rotated_topic:
            return list_rotated_topics(study_document)
        return [self.topic] if self.topic else []

    def problems(self, previous_steps: Sequence[Step], study_document: StudyDocument[Step]) -> Iterator[str]:
        topics_by_id = {topic.id: topic for topic in study_document.topics}
        topic_ids = self.list_possible_topic_ids(study_document)
        previous_rotated_count = sum(step.uses_rotated_topic for step in previous_steps)
        if self.topic and (self.need != "assigned" or self.topic not in topics_by_id):
            yield f'has the topic "{self.topic}". Set need to assigned, and list the topic under topics.'
        elif self.uses_rotated_topic and len(topic_ids) <= previous_rotated_count:
            yield (
                f"would repeat a topic, or has none: the rotation has {len(topic_ids)} and needs at least "
                f"{previous_rotated_count + 1}. List more under topics."
            )
        elif self.need == "earlier" and not study_document.follows:
            yield "has need set to earlier, but follows is not set. Name the earlier study under follows."
        elif self.fixed_query:
            topics = [topics_by_id[topic_id] for topic_id in topic_ids]
            if self.need == "own" or any(topic.description and not topic.query for topic in topics):
                yield "has fixed_query set, so need must be earlier, or assigned with a query in every topic."

    def get_assigned_topic(self, visit: Visit) -> TopicConfig | None:
        return visit.find_topic(self.topic or visit.session.topics.get(self.id))

    def get_initial_query(self, visit: Visit) -> str:
        earlier_participant_pk = visit.session.participant.earlier_id
        if self.need == "earlier" and earlier_participant_pk:
            searches = Search.objects.filter(
                session__participant=earlier_participant_pk, final=True, practice=False
            )
            return searches.order_by("pk").values_list("query", flat=True).first() or ""
        topic = self.get_assigned_topic(visit)
        return topic.query if topic else ""

    def get_actions(self, visit: Visit) -> Collection[str]:
        return {"next", "keep"} if self._filter_searches(visit).filter(final=True).exists() else {"next"}

    def form(self, visit: Visit, data: FormData | None) -> StepForm:
        return QueryForm(data, self, visit, self._filter_searches(visit).last())

    def context(self, visit: Visit, form: StepForm) -> dict[str, Any]:
        return {
            "accepted_search": self._filter_searches(visit).filter(final=True).first(),
            "topic": self.get_assigned_topic(visit),
        }

    def execute_search(
        self, study_document: StudyDocument[Step], searcher: Searcher, query: str
    ) -> SearchExecution:
        """Retrieve and cluster the results, in every representation that the study uses. Store nothing."""
        steps = [step for step in study_document.iter_steps() if not step.skip]
        representations = sorted({name for step in steps for name in step.get_required_representations()})
        clusters_on_snippets = self.cluster_on == "snippets"
        needs_snippets = clusters_on_snippets or any(step.shows_snippets for step in steps)
        start_time = time.perf_counter()
        try:
            _require_plugins(representations, REPRESENTATIONS)
            search_results = searcher.search(query, self.results, best_passages=self.best_passages)
            snippets = search_results.build_snippets() if needs_snippets else []
            results = search_results.results
            if clusters_on_snippets:
                results = search_results.replace_texts_with_snippets(snippets).results
            clustering = cluster_and_describe(
                results, self.clustering_algorithm, representations, self.display
            )
        except EngineError as error:
            logger.error('A search in the study "%s" failed: %s', study_document.slug, error)
            return SearchExecution(query, [str(error)])
        return SearchExecution(
            query=query,
            engine_errors=search_results.engine_warnings,
            search_results=search_results,
            clustering=clustering,
            snippets=snippets,
            server_ms=measure_elapsed_ms(start_time),
        )

    def submit(self, visit: Visit, form: StepForm, log: Log) -> Move:
        if form.action == "keep":
            return Move.NEXT_STEP
        # Popped, because the results are large and a form is freed only by the cyclic garbage collector.
        execution: SearchExecution = form.cleaned_data.pop("execution")
        outcome = self.classify_outcome(execution, visit)
        topic = self.get_assigned_topic(visit)
        is_accepted = outcome == Search.Outcome.ACCEPTED
        if is_accepted:
            self._filter_searches(visit).update(final=False)
        search = Search.objects.create(
            session=log.session,
            step=self.id,
            topic=topic.id if topic else "",
            judged_as=topic.judged_as if topic else "",
            practice=self.practice,
            query=execution.query,
            outcome=outcome,
            final=is_accepted,
            size=execution.result_count,
            problems=" ".join(execution.engine_errors),
            clustering=execution.clustering,
            seed=draw_seed(),
        )
        if execution.search_results:
            document_pks = form.cleaned_data["searcher"].store_documents(execution.search_results)
            _store_results(search, execution.search_results, document_pks, execution.snippets)
        log.add_event(
            "query",
            search=search.pk,
            query=search.query,
            outcome=outcome,
            server_ms=execution.server_ms,
            results=search.size,
            clusters=len(execution.clustering["clusters"]),
        )
        return Move.NEXT_STEP if is_accepted else Move.NEW_PAGE

    def classify_outcome(self, execution: SearchExecution, visit: Visit) -> Search.Outcome:
        if execution.search_results is None:
            return Search.Outcome.ENGINE_FAILED
        if execution.result_count < self.min_results:
            return Search.Outcome.TOO_FEW_RESULTS
        later_steps = (
            visit.steps_by_id[step_id] for step_id in visit.session.plan[visit.session.position + 1 :]
        )
        task_steps = takewhile(lambda step: not isinstance(step, QueryStep), later_steps)
        will_be_ranked = any(step.get_ranked_representations() for step in task_steps)
        if will_be_ranked and len(execution.clustering["clusters"]) < _MIN_CLUSTERS_TO_RANK:
            return Search.Outcome.TOO_FEW_CLUSTERS
        return Search.Outcome.ACCEPTED

    def _filter_searches(self, visit: Visit) -> QuerySet[Search]:
        return visit.session.searches.filter(step=self.id).order_by("pk")


class QueryForm(StepForm):
    """Validation runs the search, and puts its `SearchExecution` in `cleaned_data["execution"]`."""

    def __init__(
        self, data: FormData | None, step: QueryStep, visit: Visit, latest_search: Search | None
    ) -> None:
        self._step = step
        self._visit = visit
        self._searcher = visit.searcher
        self.latest_search = latest_search
        initial_query = step.get_initial_query(visit)
        # A fixed query with too few results or clusters becomes editable, or the participant would be stuck.
        is_usable = latest_search is None or latest_search.outcome in (
            Search.Outcome.ACCEPTED,
            Search.Outcome.ENGINE_FAILED,
        )
        self.fixed_query = initial_query if step.fixed_query and is_usable else ""
        self.query_choices = () if self.fixed_query else self._searcher.engine_config.fixed_queries
        if latest_search:
            initial_query = latest_search.query
        elif len(self.query_choices) == 1:
            initial_query = self.query_choices[0]
        super().__init__(data, {"query": self._build_query_field(initial_query)})

    def clean(self) -> dict[str, Any]:
        if self.action == "keep" or self.errors:
            return self.cleaned_data
        query = self.fixed_query or self.cleaned_data["query"].strip()
        try:
            execution = self._step.execute_search(self._visit.study_document, self._searcher, query)
        except InputError:
            raise forms.ValidationError({"query": self._get_rejection_message(query)}) from None
        return {"execution": execution, "searcher": self._searcher}

    def _build_query_field(self, initial_query: str) -> TextField:
        translate = self._visit.translate
        widget: forms.Widget
        if self.query_choices:
            widget = forms.RadioSelect(choices=[(query, query) for query in self.query_choices])
        else:
            widget = forms.TextInput({"autocomplete": "off", "enterkeyhint": "search", "dir": "auto"})
        return TextField(
            translate,
            max_characters=settings.DATA_UPLOAD_MAX_MEMORY_SIZE,
            label=translate("choose_query" if self.query_choices else "your_query"),
            help_text="" if self.query_choices else translate("query_hint"),
            widget=widget,
            initial=initial_query,
        )

    def _get_rejection_message(self, query: str) -> str:
        translate = self._visit.translate
        if self._searcher.engine_config.fixed_queries:
            return translate("query_not_offered")
        if not query:
            return translate("query_empty")
        return translate("query_too_long", characters=f"{MAX_QUERY_CHARACTERS:,}", words=MAX_QUERY_WORDS)


def _require_plugins(names: Collection[str], registry: Collection[str]) -> None:
    if missing_names := set(names).difference(registry):
        raise EngineError(f'The plugin that provides "{min(missing_names)}" is not installed on this server.')


def _store_results(
    search: Search,
    search_results: SearchResults,
    document_pks: list[int],
    snippets: list[list[SnippetSegment]],
) -> None:
    # The judging order is drawn once and stored, so that a reload does not reshuffle it.
    positions = random.Random(search.seed).sample(range(1, search.size + 1), search.size)
    results = (
        Result(
            search_id=search.pk,
            document_id=document_pk,
            rank=index + 1,
            score=search_results.scores[index],
            position=positions[index],
            passage=search_results.passages[index] or "",
            snippet=snippets[index] if snippets else [],
        )
        for index, document_pk in enumerate(document_pks)
    )
    execute_statements(build_insert_statements(results))
