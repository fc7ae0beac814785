"""Builds the tables of a study with browse tasks, questionnaires and an analysis plan."""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from analysis.dataset.loader import load_study_data
from analysis.results import AnalysisResults
from analysis.sample import Sample
from tests.analysis.tables import write_rows, write_tables

TEN_OF_TWENTY_RELEVANT = (1,) * 10 + (0,) * 10


class Task(NamedTuple):
    interface: str
    marks: Sequence[int] = ()
    """The ranks that were marked, in order."""
    topic: str = "t"
    goal: str = "find_many"
    first_mark_seconds: float = 10
    """Later marks follow at intervals of one second."""
    seconds: float = 100
    limit_seconds: float | str = ""
    ending: str = "finished"
    step: str = ""
    problems: str = ""
    grades: Sequence[int | str] = TEN_OF_TWENTY_RELEVANT


class Session(NamedTuple):
    tasks: Sequence[Task] = ()
    answers: Mapping[str, float] = {}
    """By "step.question"."""
    condition: str = "a"
    version: int = 1
    status: str = "completed"
    excluded: str = ""
    flags: str = ""


def make_task(interface, find_count, **fields):
    return Task(interface, range(1, find_count + 1), **fields)


def make_steps(*step_ids):
    """Make a query step of each id that starts with "query", and a questionnaire of any other."""
    return [
        {"type": "query" if step_id.startswith("query") else "questionnaire", "id": step_id}
        for step_id in step_ids
    ]


def make_block(block_id, *step_ids):
    return {"type": "block", "id": block_id, "steps": make_steps(*step_ids)}


def write_task_tables(directory, sessions, describe_question=lambda session, name: {}):
    """`describe_question` overrides columns of questions.csv. By default, a question asks for a number."""
    tables = defaultdict(list)
    questions = {}
    for session_id, session in enumerate(sessions, 1):
        columns = {
            name: value for name, value in session._asdict().items() if name not in ("tasks", "answers")
        }
        tables["sessions"].append({"session": session_id, "participant": session_id, **columns})
        for task in session.tasks:
            _add_task_rows(tables, session_id, task)
        for position, (name, value) in enumerate(session.answers.items()):
            step_id, question_id = name.split(".", 1)
            identity = {"step": step_id, "question": question_id}
            tables["answers"].append({"session": session_id, **identity, "value": value})
            questions[session.version, session.condition, name] = {
                "version": session.version,
                "condition": session.condition,
                **identity,
                "text": question_id,
                "kind": "number",
                "position": position,
                **describe_question(session, name),
            }
    write_tables(directory)
    for name, rows in (tables | {"questions": list(questions.values())}).items():
        if rows:
            write_rows(directory / f"{name}.csv", rows)
    return directory


def _add_task_rows(tables, session_id, task):
    search_id = len(tables["searches"]) + 1
    task_id = 1_000 + search_id
    tables["searches"].append(
        {"search": search_id, "session": session_id, "final": 1}
        | {name: getattr(task, name) for name in ("topic", "step", "problems")}
    )
    tables["tasks"].append(
        {"task": task_id, "search": search_id}
        | {name: getattr(task, name) for name in ("interface", "goal", "seconds", "limit_seconds", "ending")}
    )
    tables["results"] += [
        {"search": search_id, "document": f"d{rank}", "rank": rank, "known_grade": grade}
        for rank, grade in enumerate(task.grades, 1)
    ]
    actions = [("start", "", 0)]
    actions += [
        ("mark", f"d{rank}", task.first_mark_seconds + index) for index, rank in enumerate(task.marks)
    ]
    tables["interactions"] += [
        {"task": task_id, "number": number, "action": action, "search": search_id, "opened": document}
        | {"seconds": seconds}
        | dict.fromkeys(["subset", "subset_place", "subset_size", "position", "server_ms"], "")
        for number, (action, document, seconds) in enumerate(actions)
    ]


def write_versions(directory, *documents):
    """Write datapackage.json. Each version has one study document, for the conditions a and b."""
    versions = [
        {
            "version": number,
            "conditions": {name: {"steps": [], "analysis": {}, **document} for name in ("", "a", "b")},
            "collections": [],
        }
        for number, document in enumerate(documents, 1)
    ]
    (directory / "datapackage.json").write_text(json.dumps({"clusterstudy": {"versions": versions}}))
    return directory


def load_results(directory, **sample_options):
    return AnalysisResults(Sample(load_study_data(directory), **sample_options), levels=[1], seed=0)


def analyse_sessions(directory, sessions, *, steps=(), primary=(), **options):
    write_task_tables(directory, sessions, **options)
    return load_results(write_versions(directory, {"steps": steps, "analysis": {"primary": primary}}))


def get_contrast(results, measure, factor="interface"):
    [contrast] = [
        contrast for contrast in results.contrasts if (contrast.measure, contrast.factor) == (measure, factor)
    ]
    return contrast


def get_observations(results, measure):
    [observations] = [rows for outcome, rows in results.observations.items() if outcome.measure == measure]
    return observations


def list_labels(observations, factor):
    codes, labels = observations.factors[factor]
    return [labels[code] for code in codes]
