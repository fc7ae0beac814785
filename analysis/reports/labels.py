"""The names under which a report refers to steps, questions, topics and outcomes, instead of their ids."""

import textwrap
from collections import Counter

from analysis.comparisons.measures import MEASURES, format_label_with_level
from analysis.dataset.records import QuestionData, StudyData, VersionData
from analysis.dataset.task_layout import FrozenConfigDict, TaskLayout, iter_enabled_steps
from analysis.measure_names import GAIN_PREFIX
from analysis.plan import Primary

TASK_MEASURE_TITLES = {
    "success": "Success",
    "seconds_to_find": "Time to success",
    "finds": "Finds",
    "seconds_to_first": "Time to the first find",
    "false_marks": "False marks",
    "precision": "Precision",
    "recall": "Recall",
    "ndcg": "nDCG",
    "documents_followed": "Documents followed",
    "seconds_per_document": "Time per document",
    "click_distance": "Click distance",
}

_MAX_QUERY_LENGTH = 60


class StudyLabels:
    """Where versions differ, the latest applies. An id that the study does not describe is its own label."""

    def __init__(self, study: StudyData) -> None:
        self._wordings = study.questions
        self._step_titles: dict[str, str] = {}
        self._topic_queries: dict[str, str] = {}
        for version in study.versions:
            self._step_titles |= build_step_titles(version)
            for document in version.conditions.values():
                self._topic_queries |= {topic["id"]: topic["query"] for topic in document.get("topics", ())}

    def get_step_title(self, step_id: str) -> str:
        return self._step_titles.get(step_id, step_id)

    def format_topic(self, topic: str) -> str:
        query = self._topic_queries.get(topic)
        return f"{topic}: {textwrap.shorten(query, _MAX_QUERY_LENGTH, placeholder='…')}" if query else topic

    def format_question(self, question: QuestionData, *, is_pooled: bool = False) -> str:
        """Quote the wording of `question`, with its step if another step asks it too."""
        if question.kind == "score":
            label = f"the scale “{question.id.partition('.')[2]}”"
        else:
            wording = self._wordings[question] or question.id
            label = f"“{': '.join(filter(None, [wording, _get_item_label(question)]))}”"
        is_repeated = any(other.id == question.id and other.step != question.step for other in self._wordings)
        if is_repeated and not is_pooled:
            label += f" in “{self.get_step_title(question.step)}”"
        return label

    def describe_answer(self, name: str) -> str:
        """Return the subject of a sentence about the answer or gain whose `Outcome.name` is `name`."""
        question_name = name.removeprefix(GAIN_PREFIX)
        subject = "The answer to" if name == question_name else "The gain on"
        for question in reversed(self._wordings):
            if question_name in (question.name, question.id):
                if question.kind == "score" and name == question_name:
                    subject = "The score on"
                return f"{subject} {self.format_question(question, is_pooled=question_name == question.id)}"
        return f"{subject} “{question_name}”"

    def format_outcome(self, name: str, k: int | None, *, is_question: bool) -> str:
        if is_question:
            return to_sentence_case(self.describe_answer(name).removeprefix("The "))
        return (
            format_label_with_level(MEASURES[name].title, k)
            if name in MEASURES
            else TASK_MEASURE_TITLES[name]
        )

    def format_primary_test(self, test: Primary) -> str:
        outcome = self.format_outcome(test.outcome_name, test.level, is_question=bool(test.question))
        representation = f"Rep-{test.representation}" if test.representation else ""
        return ", ".join(
            filter(None, [outcome, representation, " against ".join(map(format_arm, test.pair))])
        )


def format_arm(arm: str) -> str:
    return f"“{arm}”"


def to_sentence_case(text: str) -> str:
    return text[:1].upper() + text[1:]


def _get_item_label(question: QuestionData) -> str:
    """Return the matrix row or the option, with which `coding` starts if the question has several."""
    if question.kind not in ("scale", "tick", "menu", "line") or question.coding.startswith("1 = "):
        return ""
    return question.coding.partition("; 1 = ")[0]


def build_step_titles(version: VersionData) -> dict[str, str]:
    """Return the titles by step id. Equal ones get the step's representation or interface, or else a number.

    A qualifier that differs between conditions is not used, since it would mislabel a pooled step.
    """
    documents = version.conditions.values()
    steps = [
        step for document in documents for step in iter_enabled_steps(document) if step["type"] != "block"
    ]
    titles = {step["id"]: step["title"] for step in steps}
    title_counts = Counter(titles.values())
    qualifiers = [_get_step_qualifiers(document) for document in documents]
    for step_id, title in titles.items():
        step_qualifiers = {by_step[step_id] for by_step in qualifiers if step_id in by_step}
        if title_counts[title] > 1 and len(step_qualifiers) == 1 and all(step_qualifiers):
            titles[step_id] = f"{title} ({step_qualifiers.pop()})"
    title_counts = Counter(titles.values())
    numbers: Counter[str] = Counter()
    for step_id, title in titles.items():
        if title_counts[title] > 1:
            numbers[title] += 1
            titles[step_id] = f"{title} ({numbers[title]})"
    return titles


def _get_step_qualifiers(document: FrozenConfigDict) -> dict[str, str]:
    placements = TaskLayout.from_document(document).placements
    task_by_step = {step_id: placement.query_step for step_id, placement in placements.items()}
    steps = [step for step in iter_enabled_steps(document) if step["type"] != "block"]
    interface_by_task = {
        task_by_step[step["id"]]: step["interface"]
        for step in steps
        if step["type"] == "browse" and task_by_step.get(step["id"])
    }
    return {
        step["id"]: f"Rep-{step['representation']}"
        if step["type"] == "rank_clusters"
        else interface_by_task.get(task_by_step.get(step["id"], ""), "")
        for step in steps
    }
