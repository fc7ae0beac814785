"""The design in a preregistration: recruitment, conditions, procedure, tasks and topics."""

from collections import defaultdict
from collections.abc import Iterator

from analysis.reports.sections import procedure
from clusterstudy.common.formatting import format_count, format_list
from study.counterbalancing import count_orders, list_design_cells, list_rotated_topics
from study.definition.document import StudyDocument
from study.preregistration.blocks import Definition, Section
from study.preregistration.subject import PreregisteredVersion
from study.steps.base import Step
from study.steps.browse import BrowseStep
from study.steps.query import QueryStep
from study.versions.validation import ResolvedStudyDocument

_GOAL_DESCRIPTIONS = {
    "explore": "to explore",
    "find_one": "to find one document",
    "find_many": "to find many documents",
}


def iter_design_sections(version: PreregisteredVersion) -> Iterator[Section]:
    resolved = version.resolved
    yield Section("Design", [" ".join(_describe_recruitment(resolved)), " ".join(_describe_cells(resolved))])
    sentences = [
        *procedure.describe_conditions(version.redacted),
        *procedure.describe_tasks(version.redacted),
    ]
    paragraphs = [
        "The procedure is worded in the past tense, as the report's Methods section will state it.",
        " ".join(sentences),
        " ".join(dict.fromkeys(procedure.describe_algorithm_parameters(version.redacted))),
    ]
    if sentences:
        yield Section("Procedure", list(filter(None, paragraphs)), level=3)
    if tasks := _list_tasks(resolved):
        yield Section("Tasks", definitions=tasks, level=3)
    if topics := _list_topics(version):
        yield Section("Topics", definitions=topics, level=3)


def _describe_recruitment(resolved: ResolvedStudyDocument) -> Iterator[str]:
    base = resolved.base
    yield f"Participants are recruited {procedure.RECRUITMENT_DESCRIPTIONS[base.recruitment.through]}."
    if base.follows:
        yield f"Only participants of the study “{base.follows}” may enter."
    yield "Each has one session." if base.sessions == 1 else f"Each may have up to {base.sessions} sessions."


def _describe_cells(resolved: ResolvedStudyDocument) -> Iterator[str]:
    cell_count = len(list_design_cells(resolved.conditions))
    if cell_count == 1:
        yield "There is one condition, and no counterbalancing by design cell."
        return
    documents = resolved.conditions.values()
    factors = {
        "condition": {len(documents)},
        "step order": {count_orders(document) for document in documents},
        "topic rotation": {len(list_rotated_topics(document)) or 1 for document in documents},
    }
    levels = [
        f"{format_list(sorted(counts), 'or')} {noun}s" for noun, counts in factors.items() if counts != {1}
    ]
    yield f"The design has {format_count(cell_count, 'cell')}, from {format_list(levels)}."
    if len(documents) > 1:
        yield "A participant is assigned at random to a least-filled cell of a least-filled condition."
    else:
        yield "A participant is assigned at random to a least-filled cell."


def _list_tasks(resolved: ResolvedStudyDocument) -> list[Definition]:
    """Describe each task once, with the conditions that have it unless all do."""
    conditions_by_task: dict[tuple[str, str], list[str]] = defaultdict(list)
    for condition, document in resolved.conditions.items():
        for step_id, phrases in _describe_tasks(document).items():
            conditions_by_task[step_id, "; ".join(phrases)].append(condition)
    return [
        Definition(
            step_id
            if len(conditions) == len(resolved.conditions)
            else f"{step_id} ({format_list(conditions)})",
            f"{text}.",
        )
        for (step_id, text), conditions in conditions_by_task.items()
    ]


def _describe_tasks(document: StudyDocument[Step]) -> dict[str, list[str]]:
    phrases_by_task: dict[str, list[str]] = {}
    phrases: list[str] = []
    for step in document.iter_steps():
        if step.skip:
            continue
        if isinstance(step, QueryStep):
            phrases = phrases_by_task.setdefault(step.id, [_describe_need(step)])
            if step.fixed_query:
                phrases.append("a fixed query")
        elif isinstance(step, BrowseStep):
            limit = f", for up to {step.time_limit_seconds:g} s" if step.time_limit_seconds else ""
            phrases.append(f"the interface “{step.name}”, {_GOAL_DESCRIPTIONS[step.goal]}{limit}")
        elif step.type == "judge":
            phrases.append("relevance judgements")
        phrases += [f"a ranking in Rep-{name}" for name in step.get_ranked_representations()]
    return phrases_by_task


def _describe_need(step: QueryStep) -> str:
    if step.need == "assigned":
        need = f"topic {step.topic}" if step.topic else "a rotated topic"
    else:
        need = "the participant's own need" if step.need == "own" else "the participant's earlier need"
    return f"Practice, not analysed: {need}" if step.practice else need[0].upper() + need[1:]


def _list_topics(version: PreregisteredVersion) -> list[Definition]:
    definitions = []
    for document in version.resolved.conditions.values():
        query_steps = [
            step for step in document.iter_steps() if isinstance(step, QueryStep) and not step.skip
        ]
        used_ids = {topic_id for step in query_steps for topic_id in step.list_possible_topic_ids(document)}
        for topic in document.topics:
            if topic.id in used_ids:
                text = f"{topic.description} Query: “{topic.query}”" if topic.query else topic.description
                definitions.append(Definition(topic.id, version.redactor.redact_text(text.strip())))
    return list(dict.fromkeys(definitions))
