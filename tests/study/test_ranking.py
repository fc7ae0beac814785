"""The rank_clusters step: stored rankings and displayed representations."""

import re

import pytest

from tests.support.corpus import generate_corpus
from tests.support.participant_client import ParticipantClient
from tests.support.studies import export_tables


@pytest.fixture
def participant_client(study):
    """A client at the ranking of Rep-D, which is followed by that of Rep-E."""
    return ParticipantClient().advance_to("rank_clusters")


def list_exported_titles(tables, representation):
    rows = [row for row in tables["representations"] if row["representation"] == representation]
    return [title for row in rows for title in row["titles"].split("\n")]


def get_member_titles(tables, cluster):
    """Return the corpus titles of the members of `cluster`, by document id."""
    member_ids = {row["document"] for row in tables["members"] if row["cluster"] == cluster}
    return {document.id: document.title for document in generate_corpus() if document.id in member_ids}


def compute_title_scores(titles, terms):
    """Count the distinct `terms` in each title. The corpus has one form per word, so it needs no stemming."""
    return [len(terms.intersection(re.findall(r"\w+", title))) for title in titles]


def test_rankings_are_stored_without_normalisation(participant_client):
    # Clusters 1 and 3 tie, rank 1 is unused, and cluster 2 is unranked.
    participant_client.submit({"rank-1": "3", "rank-3": "3", "comment-2": "No idea"})

    rankings = export_tables()["rankings"][:3]
    assert [row["representation"] for row in rankings] == ["D", "D", "D"]
    assert [row["rank"] for row in rankings] == ["3", "", "3"]
    assert [row["comment"] for row in rankings] == ["", "No idea", ""]


@pytest.mark.parametrize(
    ("ranks", "expected_message"), [({}, "at least one cluster"), ({"rank-1": "99"}, "a rank from 1 to")]
)
def test_invalid_ranking_keeps_comments(participant_client, ranks, expected_message):
    participant_client.submit({"comment-1": "\nKeep <this>", **ranks})

    assert expected_message in participant_client.text
    assert participant_client.build_form_data()["comment-1"] == "\nKeep <this>"
    assert export_tables()["rankings"] == []


def test_displayed_titles_match_export(participant_client):
    rep_d_titles = participant_client.select_texts(".titles li")
    rep_e_titles = participant_client.submit_step().select_texts(".titles li")

    tables = export_tables()
    assert rep_d_titles == list_exported_titles(tables, "D")
    assert rep_e_titles == list_exported_titles(tables, "E")
    assert rep_d_titles != rep_e_titles
    # The preference question displays both representations again.
    assert participant_client.advance_to("post").select_texts(".titles li") == rep_d_titles + rep_e_titles


def test_rep_d_starts_with_seed_title(participant_client):
    tables = export_tables()
    assert len(tables["clusters"]) > 1

    for row in tables["clusters"]:
        member_titles = get_member_titles(tables, row["cluster"])
        titles = participant_client.select_texts(f"[data-cluster='{row['cluster']}'] .titles li")

        assert titles[0] == member_titles[row["seed"]]
        assert len(set(titles)) == min(3, len(member_titles))
        assert set(titles) <= set(member_titles.values())


def test_rep_e_shows_highest_scoring_titles(participant_client):
    """Rep-E selects the three titles with the most query and cluster terms (Kural, 1999)."""
    participant_client.submit_step()
    tables = export_tables()
    assert len(tables["clusters"]) > 1

    for row in tables["clusters"]:
        selector = f"[data-cluster='{row['cluster']}']"
        terms = {"library", *participant_client.select_texts(f"{selector} .terms li")}
        member_titles = get_member_titles(tables, row["cluster"]).values()
        expected_scores = sorted(compute_title_scores(member_titles, terms), reverse=True)[:3]
        titles = participant_client.select_texts(f"{selector} .titles li")

        assert compute_title_scores(titles, terms) == expected_scores
        assert set(titles) <= set(member_titles)
