"""A simulation's exported data depend only on the study and the seed."""

from collections import Counter

import pytest

from analysis import Behaviour
from clusterstudy.common.constants import ParticipantKind
from study.counterbalancing import DesignCell
from study.determinism import draw_seed, get_current_time, run_deterministically
from study.participation.navigation import create_test_participant
from study.simulation.runner import simulate_participants
from tests.support.studies import JUDGE_STEP, QUERY_STEP, RANK_STEP, create_study, export_tables

ID_COLUMNS = ("session", "participant", "search", "task", "view")
TOPICS = [{"id": name, "description": name, "query": "library"} for name in "xyz"]
PAUSES = [{"type": "instructions", "id": name} for name in "abc"]


def export_normalised_tables(slug="test"):
    """Return the tables with renumbered ids, and without clock times or events, whose JSON contains ids."""
    tables = export_tables(slug, simulated=True)
    del tables["events"]
    numbers = {column: {} for column in ID_COLUMNS}
    for rows in tables.values():
        for row in rows:
            for column in list(row):
                if column in numbers:
                    row[column] = numbers[column].setdefault(row[column], len(numbers[column]))
                elif column == "at" or column.endswith("_at"):
                    del row[column]
    return tables


def create_block_study(order, **settings):
    return create_study({"type": "block", "order": order, "steps": PAUSES}, sessions=2, **settings).study


def create_preview(study, condition="default"):
    create_test_participant(study.current, DesignCell(condition), ParticipantKind.PREVIEW)


@pytest.mark.parametrize("conditions", [["default"], ["p", "q"]], ids=["one_condition", "two_conditions"])
@pytest.mark.parametrize("order", ["random", "alternating", "latin", "williams"])
def test_block_order_is_reproducible(collection, order, conditions):
    study = create_block_study(order, conditions=[{"id": name} for name in conditions])
    behaviour = Behaviour(dropout=0, sessions=2)
    simulate_participants(study, 2, behaviour, seed=3)
    expected = export_normalised_tables()
    create_preview(study, conditions[0])
    simulate_participants(study, 1, Behaviour(dropout=0), seed=9)

    simulate_participants(study, 2, behaviour, seed=3, replace=True)

    assert export_normalised_tables() == expected


@pytest.mark.slow
def test_tasks_are_reproducible_in_copy_of_study(collection):
    browse_step = {"type": "browse", "id": "browse", "goal": "find_many", "time_limit_seconds": 60}
    steps = [QUERY_STEP | {"need": "assigned"}, RANK_STEP | {"shuffle": True}, browse_step, JUDGE_STEP]
    steps[2] |= {"new_queries": False}
    tables = []
    for slug in ("first", "second"):
        study = create_study(*steps, slug=slug, topics=TOPICS, sessions=2).study
        simulate_participants(study, 2, Behaviour(dropout=0, sessions=2), seed=3)
        tables.append(export_normalised_tables(slug))

    assert tables[0]["interactions"]
    assert tables[0] == tables[1]


def test_random_order_depends_on_seed(collection):
    study = create_block_study("random")
    orders = []
    for seed in (1, 2):
        simulate_participants(study, 4, Behaviour(dropout=0), seed=seed, replace=True)
        orders.append([row["steps"] for row in export_tables(simulated=True)["sessions"]])

    assert orders[0] != orders[1]
    assert len(set(orders[0])) > 1


def test_alternation_continues_across_runs(collection):
    study = create_block_study("alternating")
    for _ in range(3):
        simulate_participants(study, 1, Behaviour(dropout=0))
        create_preview(study)
        create_preview(study)

    order_counts = Counter(row["steps"] for row in export_tables(simulated=True)["sessions"])

    assert list(order_counts.values()) == [1, 1, 1]


def test_seeds_and_clock_are_restored():
    later_seeds = set()
    for _ in range(3):
        with run_deterministically("1"):
            frozen_time = get_current_time()
        later_seeds.add(draw_seed())

    assert len(later_seeds) > 1
    assert get_current_time() > frozen_time
