"""Blinding: responses reveal neither a result's list rank nor, during judging, its cluster.

If changing a hidden value changes no byte of a response, the response does not contain it in any encoding.
"""

import re

import pytest
from django.db.models import F

from study.models import Result, Search
from tests.support.participant_client import ParticipantClient
from tests.support.studies import LIST_LAYOUT_REPLACEMENT, SHORT_LIST_REPLACEMENT, create_kural_study


def fetch_current_responses(client):
    """Return the body and headers of the current page and of its downloads, by URL suffix."""
    suffixes = [""]
    if client.step == "done":
        suffixes += ["relevant-1.ris", "relevant-1.csv"]
    responses = {}
    for suffix in suffixes:
        response = client.client.get(client.url + suffix)
        assert response.status_code == 200
        responses[suffix] = {"body": response.content, "headers": dict(response.items())}
    return responses


def permute_result_ranks():
    """Reverse the ranks and the primary keys, which follow rank order, and change the scores and the seed."""
    results = list(Result.objects.select_related("judgement").order_by("-rank"))
    judged_results = [(result, result.judgement) for result in results if hasattr(result, "judgement")]
    Result.objects.all().delete()
    for rank, result in enumerate(results, 1):
        result.pk = None
        result.rank = rank
        result.score += 1
        result.save()
    for result, judgement in judged_results:
        judgement.result = result
        judgement.save()
    Search.objects.update(seed=F("seed") / 2)


@pytest.mark.parametrize("replacements", [[], [LIST_LAYOUT_REPLACEMENT]], ids=["one_at_a_time", "list"])
def test_responses_do_not_depend_on_blinded_values(collection, replacements):
    create_kural_study(SHORT_LIST_REPLACEMENT, *replacements)
    client = ParticipantClient().advance_to("rank_clusters")
    clustering = Search.objects.get().clustering

    while True:
        expected_responses = fetch_current_responses(client)
        permute_result_ranks()
        if client.step == "judge":
            Search.objects.update(clustering={"clusters": [], "unclustered": []})

        assert fetch_current_responses(client) == expected_responses

        Search.objects.update(clustering=clustering)
        if client.step == "done":
            break
        client.submit_step()


def test_ranking_page_omits_abstracts_and_citations(study):
    client = ParticipantClient().advance_to("rank_clusters")

    assert not re.search("A library|Test Press|Bulletin", client.text)


def test_pages_omit_document_ids(study):
    client = ParticipantClient().advance_to("done")

    for response in client.responses:
        assert b"doc-1" not in response.content


def test_download_is_unavailable_during_judging(study):
    client = ParticipantClient().advance_to("judge").submit_step()

    assert client.client.get(client.url + "relevant-1.csv").status_code == 404
