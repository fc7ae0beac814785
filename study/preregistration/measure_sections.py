"""The measures in a preregistration, with their definitions."""

from collections.abc import Iterator, Sequence

from analysis.comparisons.measures import MEASURES, format_side_description
from analysis.dataset.task_layout import TaskLayout
from analysis.dataset.task_questions import describe_pooled_timing
from analysis.interactions.click_logs import MAX_PAUSE_SECONDS
from analysis.measure_names import GOAL_BY_MEASURE, PARTICIPANT_RANKING_MEASURES, TASK_MEASURES, TOP_VS_TOP
from analysis.plan import Primary
from clusterstudy.common.formatting import format_list
from study.preregistration.blocks import Definition, Section
from study.preregistration.planned_tests import PlannedTest, get_outcome
from study.preregistration.subject import PreregisteredVersion
from study.versions.outcome_sources import iter_outcome_sources, list_numeric_questions
from study.versions.validation import ResolvedStudyDocument

TASK_MEASURE_DEFINITIONS = {
    "success": "1 if a relevant document was marked in a find-one task, and otherwise 0.",
    "seconds_to_find": "The seconds until success in a find-one task, or its censoring time.",
    "finds": "The number of relevant documents marked in a find-many task.",
    "seconds_to_first": "The seconds until the first find in a find-many task, or its censoring time.",
    "false_marks": "The number of marked documents that are not relevant.",
    "precision": "Finds divided by marked documents. It is undefined without a mark.",
    "recall": "Finds divided by the topic's relevant documents that any analysed task retrieved.",
    "ndcg": (
        "The discounted cumulative gain of the marked documents in order of marking, divided by that of the "
        "topic's relevant documents that any analysed task retrieved."
    ),
    "documents_followed": "The mean number of documents opened for each query of a task.",
    "seconds_per_document": (
        "The mean time from one click on a document to the next, without server time. A query with a pause "
        f"of over {MAX_PAUSE_SECONDS} seconds has no times."
    ),
    "click_distance": "The mean number of snippets and clusters skipped between clicks (Zamir, 1999).",
}
_RANKING_QUANTITIES = {
    "precision": "Precision",
    "documents": "The results read to reach half of the relevant ones",
    "ndcg": "nDCG",
}
_RELEVANCE_RULE = (
    "A marked document is relevant according to the collection's qrels or, without those, to a majority of "
    "two or more participants who viewed it. The researcher adjudicates ties and sole marks, and no measure "
    "of finds is tested until that is done. For a participant's own need, the mark decides."
)


def iter_measure_sections(version: PreregisteredVersion, tests: Sequence[PlannedTest]) -> Iterator[Section]:
    resolved = version.resolved
    primaries = resolved.base.analysis.primary
    tested_names = {test.outcome.name for test in tests if not test.primary.question}
    measures = list_measures(resolved)
    paragraphs = []
    if set(measures) & set(MEASURES):
        paragraphs.append(
            "A ranking measure is a difference for each search, from the participant's ranking of the "
            "clusters and their own relevance judgements. k is the number of best or worst ranks that it "
            "uses."
        )
    if set(measures) & set(GOAL_BY_MEASURE):
        paragraphs.append(_RELEVANCE_RULE)
    yield Section("Measures", paragraphs)

    primary_definitions = [_describe_measure(name) for name in measures if name in tested_names]
    for primary in primaries:
        primary_definitions += _describe_question(version, primary)
    if primary_definitions:
        yield Section("Primary measures", definitions=list(dict.fromkeys(primary_definitions)), level=3)
    other_definitions = [_describe_measure(name) for name in measures if name not in tested_names]
    planned_questions = {primary.question for primary in primaries}
    if questions := [
        name for name in list_numeric_questions(resolved.conditions) if name not in planned_questions
    ]:
        other_definitions.append(Definition("Numeric answers", f"{format_list(questions)}."))
    if other_definitions:
        yield Section("Exploratory measures", definitions=other_definitions, level=3)


def list_measures(resolved: ResolvedStudyDocument) -> list[str]:
    """List the ranking and task measures that the study yields."""
    candidates = [
        *(Primary(comparison=name) for name in PARTICIPANT_RANKING_MEASURES),
        *(Primary(measure=name) for name in TASK_MEASURES),
    ]
    names = [test.outcome_name for test in candidates if any(iter_outcome_sources(test, resolved.conditions))]
    rankings = list(iter_outcome_sources(Primary(), resolved.conditions))
    if len(rankings) > len({(source.arms["condition"], source.query_step) for source in rankings}):
        names.append(TOP_VS_TOP)
    return names


def _describe_measure(name: str) -> Definition:
    if name in TASK_MEASURE_DEFINITIONS:
        return Definition(name, TASK_MEASURE_DEFINITIONS[name])
    measure = MEASURES[name]
    side_a = format_side_description(measure.description_a, "k")
    side_b = format_side_description(measure.description_b, "k")
    return Definition(name, f"{_RANKING_QUANTITIES[measure.unit]}: {side_a}, minus {side_b}.")


def _describe_question(version: PreregisteredVersion, primary: Primary) -> Iterator[Definition]:
    """Yield each distinct wording and coding of the question of `primary`, if it has one."""
    if not primary.question:
        return
    documents = version.resolved.conditions.values()
    meanings = [
        (step.id, question_id, meaning)
        for document in documents
        for step in document.iter_steps()
        for question_id, meaning in step.meanings(document.translate).items()
        if not step.skip and primary.question in (question_id, f"{step.id}.{question_id}")
    ]
    layouts = [TaskLayout.from_document(document.model_dump()) for document in documents]
    timing = describe_pooled_timing(layouts, {step_id for step_id, _, _ in meanings})
    for _, question_id, meaning in meanings:
        text = meaning.text if meaning.kind == "score" else f"The answer to “{meaning.text}”."
        if meaning.kind == "scale" and meaning.values:
            # The coding of a score or a slider already states its range.
            values = list(map(float, meaning.values))
            text += f" The scale runs from {min(values):g} to {max(values):g}."
        if meaning.coding:
            text += f" Coding: {meaning.coding}."
        if primary.gain:
            text += " The gain is its value after the task minus its value before."
        elif primary.question == question_id:
            text += f" Each task's value is the answer {timing}."
        yield Definition(get_outcome(primary).measure, version.redactor.redact_text(text))
