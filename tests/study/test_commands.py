"""Management commands."""

import json

import pytest

from clusterstudy.common.errors import InputError
from tests.support.participant_client import ParticipantClient


def test_cluster_command_accepts_search_output(study, run_command, write_file):
    expected_titles = ParticipantClient().advance_to("rank_d").select_texts(".titles li")
    queries_path = write_file("a\tlibrary\r\n\r\nb\tunheard\r\n")

    result_lists = run_command("search", "corpus", "--queries", queries_path, "--top", 24, "--json")
    assert [result_list["id"] for result_list in result_lists] == ["a", "b"]
    assert [len(result_list["documents"]) for result_list in result_lists] == [24, 0]

    results_path = write_file("\n".join(map(json.dumps, result_lists)))
    clustering, empty_clustering = run_command("cluster", results_path, "--collection", "corpus", "--json")
    titles = []
    for cluster in clustering["clusters"]:
        assert cluster["seed"] == cluster["documents"][0]
        assert cluster["label"]
        titles += cluster["representations"]["D"]["titles"]
    assert titles == expected_titles
    assert empty_clustering["id"] == "b"
    assert empty_clustering["clusters"] == []
    assert empty_clustering["unclustered"] == []

    assert "Rep-E" in run_command("cluster", results_path)
    assert run_command("cluster", results_path, "--set", "min_frequency=30", "--json")[0]["clusters"] == []


def test_import_text_settings_apply_to_queries(db, run_command, write_file):
    def count_results(query):
        return len(run_command("search", "c", query, "--json")[0]["documents"])

    documents_path = write_file(
        '{"id": "1", "title": "[red]Measurement of lorries"}\n{"id": "2", "title": "Noise"}'
    )
    go_see_path = write_file("stop_words: [noise, no]\nsynonyms: [[truck, lorry]]", "more.yaml")

    [report] = run_command(
        "import_collection", "c", documents_path, "--stemming", "strong", "--go-see", go_see_path, "--json"
    )

    assert report["documents"] == 2
    assert report["with_abstract"] == 0
    assert count_results("measured") == 1  # Stemming
    assert count_results("trucks") == 1  # Synonym
    assert count_results("noise") == 0  # Stop word
    assert "[red]Measurement" in run_command("search", "c", "truck")  # Not parsed as terminal markup


def test_load_study_accepts_new_study_output(collection, run_command, write_file):
    path = write_file(run_command("new_study", "2027", "--from", "kural-1999", "--collection", "corpus"))

    assert "not open" in run_command("load_study", path)
    assert "open at http://127.0.0.1:8000/s/2027/" in run_command("load_study", path, "--open")
    assert ParticipantClient("2027").step == "consent"


@pytest.mark.parametrize(
    ("arguments", "content", "message"),
    [
        (["search", "corpus", " "], "", "The query is empty"),
        (["search", "corpus", "word " * 10_000], "", "the limit is 5,000"),
        (["search", "other", "word"], "", 'no collection "other". Choose one of corpus'),
        (["search", "corpus", "--queries", "FILE"], "1\tfine\nno tab", "line 2: each topic needs an id"),
        (["cluster", "FILE"], '{"documents": []}\n{"docu', "line 2: this is not valid JSON"),
        (["cluster", "FILE"], '{"id": "1"}', 'needs "documents"'),
        (["cluster", "FILE"], '{"documents": [{"id": 1}, {"id": "1"}]}', '2 results have the id "1"'),
        (["cluster", "FILE", "--set", "size=3"], "", "one of min_frequency"),
        (["cluster", "FILE", "--set", "terms=-1"], "", 'terms is "-1"'),
        (["import_collection", "../up", "FILE"], '{"title": "x"}', "cannot name a collection"),
        (["export", "absent", "FILE"], "", 'no study "absent"'),
        (["analyse", "FILE"], "", "file.txt is not a directory"),
    ],
)
def test_invalid_input_is_reported(collection, run_command, write_file, arguments, content, message):
    path = write_file(content)
    command_line = [path if argument == "FILE" else argument for argument in arguments]

    with pytest.raises(InputError, match=message):
        run_command(*command_line)
