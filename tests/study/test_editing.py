"""Editing a draft: forms, YAML, publishing and previews."""

import json

import jsonschema
import pytest
import yaml

from clusterstudy.common.errors import InputError
from search.text import TextSettings
from study.collections.importer import import_collection
from study.models import Study
from study.services.config_editor import find_node
from study.services.studies import get_draft_source
from tests.support.corpus import generate_corpus
from tests.support.participant_client import ParticipantClient
from tests.support.researchers import create_console_client, get_form_data, get_main_text, parse_html
from tests.support.studies import (
    QUERY_STEP,
    build_kural_source,
    create_kural_study,
    create_study,
    export_tables,
)

STUDY_URL = "/console/studies/test/"
INVALID_DRAFT_NOTICE = "cannot run yet"


@pytest.fixture
def console(study):
    return create_console_client()


def submit_form(console, path="", action="save", **values):
    """Submit the editor form of the node at the dotted `path`, with `values` changed."""
    url = f"{STUDY_URL}edit/?at={path}"
    changes = {name if name.startswith("add-") else f"set-{name}": value for name, value in values.items()}
    return console.post(url, get_form_data(console.get(url)) | changes | {"action": action}, follow=True)


def load_draft():
    return get_draft_source(Study.objects.get(slug="test")).data


def publish_draft(console):
    return console.post(STUDY_URL + "versions/", get_form_data(console.get(STUDY_URL + "yaml/")), follow=True)


def submit_new_study(console, slug, original, collection_name="corpus"):
    data = {"slug": slug, "start": original, "collection": collection_name}
    return console.post("/console/new-study/", data)


def iter_form_paths(draft, path=""):
    yield path
    for field in find_node(draft, path).iter_fields():
        if field.kind == "group":
            yield from iter_form_paths(draft, field.dotted_path)
        elif field.kind == "list":
            for child in field.child_summaries:
                yield from iter_form_paths(draft, child.dotted_path)


@pytest.mark.slow
def test_saving_unmodified_forms_keeps_draft(console):
    original_draft = Study.objects.get().draft
    paths = list(iter_form_paths(load_draft()))
    assert set(paths) > {
        "wording",
        "recruitment.declined",
        "steps.3.parameters",
        "steps.4.steps.1",
        "steps.6.questions.2",
    }

    for path in paths:
        assert submit_form(console, path).status_code == 200, path

    assert Study.objects.get().draft == original_draft


def test_form_edits_reach_published_version(console):
    submit_form(console, "steps.3.parameters", terms="40")
    submit_form(console, "steps.3.display", written_forms="")
    submit_form(console, "steps.1", text="No: it's\r\n\r\n  **two** lines")
    submit_form(console, "steps.6.questions.2", options="Yes\r\nnull\r\n\r\n1.10")
    submit_form(console, "", "down:steps:1")
    submit_form(console, "steps.1", "remove:questions:0")
    submit_form(console, "", "add:conditions")
    submit_form(console, "conditions.0", id="short", set="query.results: 12")
    submit_form(console, "wording", **{"continue": "Weiter"})

    assert "Version 2 is published" in get_main_text(publish_draft(console))

    steps = load_draft()["steps"]
    assert steps[3]["parameters"] == {"terms": "40"}
    assert steps[3]["display"] == {"written_forms": "false"}
    assert steps[2]["text"] == "No: it's\n\n  **two** lines"
    assert steps[6]["questions"][2]["options"] == ["Yes", "null", "1.10"]

    participant = ParticipantClient().submit_step()
    assert participant.step_id == "pre"
    assert len(participant.select_texts("legend")) == 2
    assert participant.select_texts(".primary") == ["Weiter"]
    assert export_tables()["sessions"][0]["condition"] == "short"

    diff_page = parse_html(console.get(STUDY_URL + "versions/?old=1&new=2"))
    assert "+  continue: Weiter" in [line.text for line in diff_page.select("ins")]


def test_new_question_of_every_type_is_valid(console):
    page = parse_html(console.get(STUDY_URL + "edit/?at=steps.2"))
    question_types = [option["value"] for option in page.select("[name=add-questions] option")]
    assert len(question_types) == 11

    for question_type in question_types:
        submit_form(console, "steps.2", "add:questions", **{"add-questions": question_type})
    submit_form(console, "", "add:steps", **{"add-steps": "questionnaire"})

    assert "Version 2 is published" in get_main_text(publish_draft(console))
    # The preset's questionnaire already has 3 questions.
    assert len(ParticipantClient().advance_to("pre").select_texts("legend")) == 3 + 11


def test_invalid_draft_is_saved_but_not_published(console):
    invalid_draft = Study.objects.get().draft.replace("representation: E", "representation: F")

    save_response = console.post(STUDY_URL + "yaml/", {"text": invalid_draft, "revision": 0}, follow=True)
    publish_response = publish_draft(console)

    assert 'representation: there is no "F". Choose one of A, B, C, D, E' in get_main_text(save_response)
    assert publish_response.status_code == 409
    study = Study.objects.get()
    assert study.draft == invalid_draft
    assert study.current.number == 1


def test_editor_reports_yaml_syntax_error(console):
    console.post(STUDY_URL + "yaml/", {"text": "steps: [", "revision": 0})

    response = console.get(STUDY_URL + "edit/", follow=True)

    assert "line 1: this is not valid YAML" in get_main_text(response)


def test_stale_revision_cannot_overwrite_draft(console):
    stale_form = get_form_data(console.get(STUDY_URL + "edit/"))
    stale_yaml = get_form_data(console.get(STUDY_URL + "yaml/"))
    submit_form(console, title="First")

    form_response = console.post(STUDY_URL + "edit/", stale_form | {"set-contact": "Second"})
    assert form_response.status_code == 409
    assert "Contact Second" in get_main_text(form_response)

    yaml_response = console.post(STUDY_URL + "yaml/", stale_yaml | {"text": stale_yaml["text"] + "quota: 5"})
    assert yaml_response.status_code == 409
    assert parse_html(yaml_response).select_one("del").text == "-title: First"

    assert console.post(STUDY_URL + "versions/", stale_yaml).status_code == 409
    with pytest.raises(InputError, match='"test" has unpublished edits'):
        create_kural_study()
    assert load_draft()["title"] == "First"


def test_copy_has_design_but_no_data(console):
    ParticipantClient().submit_step()

    submit_new_study(console, "copy", "copy:test")

    copy = Study.objects.get(slug="copy")
    assert get_draft_source(copy).data == load_draft() | {"slug": "copy"}
    assert copy.status == "draft"
    assert copy.participants.count() == 0
    assert "not open" in ParticipantClient("copy").text


def test_duplicate_slug_is_rejected(console):
    assert '"test" is taken' in get_main_text(submit_new_study(console, "test", "minimal"))


def test_paused_study_admits_no_participants(console):
    console.post(STUDY_URL + "recruit/", {"status": "paused"})

    assert "try again later" in ParticipantClient().text


def test_closed_study_lets_active_session_finish(console):
    participant = ParticipantClient().submit_step()

    console.post(STUDY_URL + "recruit/", {"status": "paused"})
    console.post(STUDY_URL + "recruit/", {"status": "closed"})

    assert "another search" not in participant.advance_to("done").text


def test_playground_matches_participant_view(console):
    expected_titles = ParticipantClient().advance_to("rank_d").select_texts(".titles li")
    parameters = {"query": "library", "settings": "query, in the condition default"}

    page = parse_html(console.get(STUDY_URL + "playground/", parameters))

    assert len(page.select(".results li")) == 24
    assert [title.text for title in page.select(".titles:first-of-type li")] == expected_titles


@pytest.mark.parametrize("step_id", ["consent", "query", "rank_e", "judge", "post", "done"])
@pytest.mark.slow
def test_draft_preview_starts_at_any_step(console, step_id):
    submit_form(console, title="Unpublished")
    participant = ParticipantClient()

    response = console.post(STUDY_URL + "preview/", {"cell": "default", "step": step_id, "query": "library"})
    participant.open(response["Location"])

    assert participant.step_id == step_id
    assert participant.select_texts(".brand") == ["Unpublished"]

    # A preview is exported only on request, and does not affect counterbalancing.
    participant.advance_to("done")
    assert [name for name, rows in export_tables().items() if rows] == []
    assert [row["kind"] for row in export_tables(previews=True)["sessions"]] == ["preview"]
    assert ParticipantClient().advance_to("rank_clusters").step_id == "rank_d"


def test_json_schema_validates_study_documents(db, run_command):
    validator = jsonschema.Draft202012Validator(json.loads(run_command("study_schema")))
    valid_source = build_kural_source()
    invalid_source = build_kural_source(("representation: E", "representation: F"))

    validator.validate(yaml.safe_load(valid_source.text))
    assert not validator.is_valid(yaml.safe_load(invalid_source.text))


def test_steps_can_be_regrouped_into_copied_block(console):
    submit_form(console, "", "in:steps:5")
    submit_form(console, "steps.4", "out:steps:0")
    submit_form(console, "", "copy:steps:4")

    query_step, block, copied_block, rank_step = load_draft()["steps"][3:7]
    assert query_step["id"] == "query"
    assert [step["id"] for step in block["steps"]] == ["rank_e", "judge"]
    assert [step["id"] for step in copied_block["steps"]] == ["rank_e_1", "judge_1"]
    assert rank_step["id"] == "rank_d"


def test_condition_overrides_are_saved_verbatim(console):
    submit_form(console, "", "add:conditions")

    for invalid_override in ("rank_d.skip = true", "a: ["):
        response = submit_form(console, "conditions.0", set=invalid_override)
        assert get_form_data(response)["set-set"].strip() == invalid_override
        assert INVALID_DRAFT_NOTICE in get_main_text(response)

    response = submit_form(console, "conditions.0", set="introduction.text: null")
    assert get_form_data(response)["set-set"].strip() == "introduction.text: null"
    assert INVALID_DRAFT_NOTICE not in get_main_text(response)

    publish_draft(console)
    assert "Think of something" not in ParticipantClient().submit_step().text


def test_changing_algorithm_drops_unknown_parameters(console):
    submit_form(console, "steps.3", algorithm="stc")
    submit_form(console, "steps.3.parameters", alpha="0.5", clusters="7")

    submit_form(console, "steps.3", algorithm="topics")

    assert load_draft()["steps"][3]["parameters"] == {"clusters": "7"}


def test_editor_shows_no_repr_of_conditions(collection):
    create_study(QUERY_STEP, conditions=[{"id": "a"}, {"id": "b"}])

    response = create_console_client().get(STUDY_URL + "edit/?at=steps.1")

    assert "{'id'" not in get_main_text(response)


def test_copy_keeps_original_collection(console):
    import_collection("small", generate_corpus()[:10], TextSettings())

    submit_new_study(console, "copy", "copy:test", "small")

    assert "collection: corpus" in Study.objects.get(slug="copy").draft
    assert "has only 10 documents" not in get_main_text(console.get("/console/studies/copy/versions/"))


def test_small_collection_triggers_warning(db):
    import_collection("small", generate_corpus()[:10], TextSettings())
    console = create_console_client()

    submit_new_study(console, "new", "minimal", "small")

    assert "has only 10 documents" in get_main_text(console.get("/console/studies/new/versions/"))


def test_validation_error_links_to_its_step(console):
    submit_form(console, "steps.3", results="0")

    [error] = parse_html(console.get(STUDY_URL + "edit/")).select(".validation-errors li")
    linked_page = parse_html(console.get(STUDY_URL + "edit/" + error.a["href"]))

    assert error.text.startswith('query: results is "0".')
    assert linked_page.select_one("#set-results")["value"] == "0"


def test_primary_test_heading_is_its_comparison(console):
    page = parse_html(submit_form(console, "analysis", "add:primary"))

    assert page.select_one("h2.section").text == "top_vs_list"
