"""Loading, validating and versioning a study document."""

from itertools import pairwise

import pytest

from clusterstudy.common.errors import InputError
from study.definition.messages import DEFAULT_MESSAGES
from study.definition.yaml_loader import YamlSource
from study.models import StudyVersion
from study.services.studies import load_study
from study.versions.snapshots import load_study_document
from study.versions.validation import validate_study_document
from tests.support.participant_client import ParticipantClient
from tests.support.studies import build_kural_source, create_kural_study, export_tables

CUSTOM_STUDY = """
slug: other
title: Another design
collection: corpus
steps:
  - {type: instructions, id: hello, title: Hello}
  - {type: query, id: search, title: Search, results: 30, parameters: {terms: 40}, display: {titles: 1}}
  - {type: judge, id: judge, title: Judge, layout: list}
  - {type: rank_clusters, id: rank, title: Rank, representation: E}
  - type: questionnaire
    id: last
    title: Last
    questions: [{type: single_choice, id: action, text: "Well?", options: [Yes, No, 1.10]}]
  - {type: done, id: bye, title: Bye}
"""


def test_custom_study_runs_as_defined(collection):
    load_study(YamlSource(CUSTOM_STUDY, "other.yaml"), "open")

    participant = ParticipantClient("other").advance_to("rank")
    assert len(participant.select_texts(".titles li")) == len(participant.select_texts(".cluster"))
    assert "Change my query" not in participant.text

    participant.submit_step()
    assert participant.select_texts(".option") == ["Yes", "No", "1.10"]

    participant.submit({"q-action": "No"})
    assert participant.step == "done"
    tables = export_tables("other")
    assert len(tables["judgements"]) == 30
    assert tables["answers"][0]["value"] == "No"


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (
            "representation: E",
            "representation: F",
            r'steps\[4\].steps\[1\].representation: there is no "F". Choose one of A, B, C, D, E',
        ),
        ("type: judge", "type: juge", r'steps\[5\].type is "juge". Choose one of consent, instructions'),
        ("layout: one_at_a_time", "layout: pages", 'is "pages". Choose one of one_at_a_time, list'),
        ("results: 50", "results: many", r'steps\[3\].results is "many"'),
        ("results: 50", "reslts: 50", "reslts is not a known setting"),
        ("results: 50", "reslts:", "reslts is not a known setting"),
        ("parameters: {}", "parameters: {terms: -1}", r'parameters.terms is "-1"'),
        ("type: short_text", "type: dial", r'questions\[0\].type is "dial"'),
        ("title: Thank you", "title: Thank: you", "not valid YAML"),
        ("sessions: 3", "title: Again", '"title" is given twice'),
        ('collection: "corpus"', "collection: nothing", 'There is no collection "nothing"'),
    ],
)
def test_validation_error_names_its_line(collection, old, new, message):
    lines = build_kural_source().text.splitlines()
    [line_number] = [number for number, line in enumerate(lines, 1) if old in line]

    with pytest.raises(InputError, match=f"^study.yaml, line {line_number}: .*{message}.*$"):
        create_kural_study((old, new))

    assert not StudyVersion.objects.exists()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("id: rank_e", "id: rank_d", "like an earlier step"),
        ("representation: E", "representation: D", "a second time"),
        ("    id: query\n", "    id: query\n    first_session_only: true\n", "Put a query step before it"),
        ("type: done", "type: instructions", "must be a done step"),
        ("type: instructions", "type: done", "must be the last step"),
        ("type: instructions", "type: consent", "must come first"),
        ("show_clusters_at: preference", "show_clusters_at: nothing", "Choose one of useful_documents"),
        ("id: year_mattered", "id: need_changed", "two questions have the id"),
        ("    id: done\n", "", r"steps\[7\].id is missing"),
    ],
)
def test_inconsistent_study_is_rejected(old, new, message):
    with pytest.raises(InputError, match=message):
        validate_study_document(build_kural_source((old, new)))


def build_alias_chain(template):
    """Define the anchors b to i. Each value is `template`, with ALIAS referring to the previous anchor."""
    return "".join(
        f"{anchor}: &{anchor} {template.replace('ALIAS', f'*{previous_anchor}')}\n"
        for previous_anchor, anchor in pairwise("abcdefghi")
    )


@pytest.mark.parametrize(
    "text",
    [
        pytest.param("", id="empty"),
        pytest.param("just words", id="scalar"),
        pytest.param("a: &a [*a]", id="recursive_alias"),
        pytest.param(
            "a: &a [1,1,1,1,1,1,1,1]\n" + build_alias_chain("[" + "ALIAS," * 9 + "]"),
            id="exponential_aliases",
        ),
        pytest.param(
            "a: &a {x: 1}\n" + build_alias_chain("{" + "<<: ALIAS," * 20 + "}"), id="exponential_merge_keys"
        ),
        pytest.param(f"a: &a {'x' * 500_000}\nb: [{'*a,' * 50_000}]", id="quadratic_aliases"),
    ],
)
def test_degenerate_yaml_is_rejected(text):
    with pytest.raises(InputError, match=r"study\.yaml"):
        YamlSource(text, "study.yaml")


def test_only_semantic_change_creates_version(collection):
    first_version = create_kural_study()

    assert create_kural_study(("# Rep-D comes", "# Reworded. Rep-D comes")) == first_version
    assert create_kural_study(("sessions: 3", "sessions: 2")).number == 2


def test_version_stores_document_with_defaults(collection):
    def add_default_wording(document):
        return document.model_copy(update={"wording": DEFAULT_MESSAGES})

    base_document, condition_documents = validate_study_document(build_kural_source())
    version = create_kural_study()
    create_kural_study(("sessions: 3", "sessions: 2"))

    stored_base_document, stored_condition_documents = load_study_document(version)

    assert stored_base_document == add_default_wording(base_document)
    assert stored_condition_documents == {
        name: add_default_wording(document) for name, document in condition_documents.items()
    }
    assert '"min_frequency": 4' in version.definition
