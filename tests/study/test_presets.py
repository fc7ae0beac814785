"""The preset studies, run with simulated participants."""

import pytest

from analysis import Behaviour
from clusterstudy.common.errors import InputError
from study.definition.presets import PRESET_NAMES
from study.models import BrowseTask
from study.services.exports import analyse_study
from study.simulation.runner import simulate_participants
from tests.support.researchers import create_console_client, parse_html
from tests.support.studies import create_preset_study, get_event_data

pytestmark = [pytest.mark.slow, pytest.mark.single_database]

EXPECTED_BLOCKS_BY_PRESET = {
    "zamir-1999": {"interfaces", "task_success", "finds", "clicks"},
    "grouper-log": {"interfaces", "documents_followed", "clicks"},
    "exclusion": {"interfaces", "dismissals"},
}


def assert_interfaces_counterbalanced():
    """Assert that two participants, with 12 tasks each, had opposite interface orders."""
    interfaces = [task.interface for task in BrowseTask.objects.order_by("pk")]
    assert sorted([interfaces[:12], interfaces[12:24]]) == [
        ["index", "index", "list", "list"] * 3,
        ["list", "list", "index", "index"] * 3,
    ]


@pytest.mark.parametrize("preset_name", PRESET_NAMES)
def test_simulated_preset_produces_report(collection, preset_name):
    study = create_preset_study(preset_name, collection).study

    status_counts = simulate_participants(study, 2, Behaviour(dropout=0))
    report = analyse_study(study, simulated=True)

    assert status_counts == {"completed": 2}
    assert get_event_data("form_ignored") == []
    assert report.blocks.keys() >= EXPECTED_BLOCKS_BY_PRESET.get(preset_name, {"overview"})
    assert report.findings[0].startswith("Primary.")
    assert "hold nothing" not in " ".join(report.findings)
    assert "These participants are simulated" in report.to_html()
    if preset_name == "zamir-1999":
        assert_interfaces_counterbalanced()


def test_placeholder_topic_is_rejected(collection, run_command, write_file):
    source = run_command("new_study", "test", "--from", "exclusion", "--collection", "corpus")

    with pytest.raises(InputError, match="Give the topic a description here"):
        run_command("load_study", write_file(source, "study.yaml"))


def test_playground_shows_terms_of_each_representation(collection):
    create_preset_study("kural-1999-abc", collection)
    parameters = {"query": "library", "settings": "query, in the condition default"}

    response = create_console_client("admin").get("/console/studies/test/playground/", parameters)

    cards = parse_html(response).select("section.card")
    clusters = response.context["clusters"]
    rep_a_terms = [cluster["representations"]["A"]["terms"] for cluster in clusters]
    rep_b_terms = [cluster["representations"]["B"]["terms"] for cluster in clusters]
    assert rep_a_terms != rep_b_terms
    for card, a_terms, b_terms in zip(cards, rep_a_terms, rep_b_terms, strict=True):
        assert [term.text for term in card.select(".terms li")] == a_terms + b_terms
