"""Live result pages, tested through their forms."""

from datetime import timedelta

import pytest
from django.db.models import F

from clustering import REPRESENTATIONS
from clusterstudy.common.errors import InputError
from search.documents import Document
from search.text import TextSettings
from study.collections.importer import import_collection
from study.models import BrowseTask, Interaction, ResultView, Search, Study
from study.result_pages.browse_action import BrowseAction
from study.services.exports import analyse_study
from tests.support.corpus import generate_corpus
from tests.support.participant_client import ParticipantClient
from tests.support.researchers import create_console_client, get_main_text
from tests.support.studies import JUDGE_STEP, RANK_STEP, create_study, export_tables, get_event_data

QUERY_STEP = {"type": "query", "id": "query", "results": 120, "algorithm": "stc"}
BROWSE_STEP = {"type": "browse", "id": "browse"}
VIEW_KINDS = ["clusters", "list", "sites", "index", "combined"]
TOPIC_SETTINGS = {"topics": [{"id": "t", "query": "library", "description": "Find them."}]}


def start_browsing(query_settings=None, later_steps=(), study_settings=None, **browse_settings):
    query_step = QUERY_STEP | (query_settings or {})
    create_study(query_step, BROWSE_STEP | browse_settings, *later_steps, **study_settings or {})
    return ParticipantClient().advance_to("browse")


def submit_actions(client, *actions, **fields):
    for action in actions:
        client.submit({name.replace("_", "-"): value for name, value in fields.items()}, action)
    return client


def submit_judgements(client, relevant_ranks):
    results = Search.objects.get().results.all()
    client.submit({f"relevant-{result.position}": int(result.rank in relevant_ranks) for result in results})


def advance_task_clock(seconds):
    BrowseTask.objects.update(started_at=F("started_at") - timedelta(seconds=seconds))


def get_current_view():
    return Interaction.objects.latest("pk").view


def get_listed_titles(client):
    return client.select_texts(".listed .title")


def get_result_titles(ranks):
    results = Search.objects.latest("pk").results
    return [results.get(rank=rank).document.title for rank in ranks]


def get_column(rows, name):
    return [row[name] for row in rows]


@pytest.mark.parametrize(
    ("text", "action"),
    [
        ("next", BrowseAction("next")),
        ("unmark", BrowseAction("unmark")),
        ("view-list", BrowseAction("view", view_kind="list")),
        ("zoom-index", BrowseAction("zoom", view_kind="index")),
        ("page-0", BrowseAction("page", page_number=0)),
        ("open-23", BrowseAction("open", result_position=23)),
        ("open-2-3", BrowseAction("open", group_position=2, result_position=3)),
        ("enter-4", BrowseAction("enter", group_position=4)),
        ("restore-1", BrowseAction("restore", group_position=1)),
    ],
)
def test_action_round_trip(text, action):
    assert BrowseAction.parse(text) == action
    assert str(action) == text


@pytest.mark.parametrize("text", ["", "jump", "next-1", "view-", "page-x", "open", "open--1", "open-1-2-3"])
def test_malformed_action_is_rejected(text):
    with pytest.raises(ValueError, match=f'action .* got "{text}"'):
        BrowseAction.parse(text)


def test_list_pagination_and_marks(collection):
    client = start_browsing()
    assert get_listed_titles(client) == get_result_titles(range(1, 21))
    assert [button["value"] for button in client.page.select(".pager button")] == ["page-0", "page-2"]

    submit_actions(client, "page-2", "open-23")
    assert client.select_texts(".document-title") == get_result_titles([23])

    submit_actions(client, "mark", "back")
    assert get_listed_titles(client) == get_result_titles(range(21, 41))
    assert client.page.select_one("[autofocus]")["value"] == "open-23"
    assert client.select_texts(".listed .tag") == ["Marked"]

    submit_actions(client, "open-24", "mark", "unmark", "back", "next")
    assert "judged relevant: 1" in client.text
    assert get_result_titles([23])[0] in client.text


def test_cluster_page_keeps_member_order(collection):
    client = start_browsing(views=VIEW_KINDS)
    member_ids = Search.objects.get().clustering["clusters"][1]["documents"]
    titles_by_id = {document.id: document.title for document in generate_corpus()}
    assert "%)" in client.select_texts(".entry")[1]
    summary_titles = client.select_texts(".entry:nth-of-type(2) .title")

    submit_actions(client, "enter-2")
    assert get_listed_titles(client) == [titles_by_id[document_id] for document_id in member_ids[:20]]
    assert get_listed_titles(client)[:3] == summary_titles

    submit_actions(client, "back", "open-2-3")
    assert client.select_texts(".document-title") == summary_titles[2:]


@pytest.mark.parametrize("algorithm", ["stc", "c3m", "topics"])
@pytest.mark.parametrize("kind", VIEW_KINDS)
def test_zoom_shows_union_of_groups(collection, algorithm, kind):
    client = start_browsing({"algorithm": algorithm}, views=["index", *VIEW_KINDS[:3], "combined"])
    index_view = get_current_view()
    expected_ranks = {*index_view.entries[0]["ranks"], *index_view.entries[2]["ranks"]}

    submit_actions(client, f"zoom-{kind}", entry_1="on", entry_3="on")
    view = get_current_view()
    assert view.kind == kind
    assert view.ranks == sorted(expected_ranks)
    assert view.subset == "index 1 + index 3"
    grouped_ranks = {rank for group in view.entries for rank in group["ranks"]}
    assert grouped_ranks == (set() if kind == "list" else expected_ranks)

    submit_actions(client, "back")
    assert get_current_view() == index_view


def test_empty_zoom_keeps_all_results(collection):
    client = submit_actions(start_browsing(views=["index"]), "zoom-list", entry_999="on")
    assert "Nothing was ticked" in client.text
    assert len(get_current_view().ranks) == 120
    assert submit_actions(client, "view-index").select_texts(".index .title")


def test_sites_are_sources_in_rank_order(collection):
    start_browsing(views=["sites"])
    groups = get_current_view().entries
    sources = {document.source for document in generate_corpus()[:120]}
    assert sorted(get_column(groups, "label")) == sorted(sources)
    first_ranks = [group["ranks"][0] for group in groups]
    assert first_ranks == sorted(first_ranks)


def test_checked_phrase_is_appended_once(collection):
    client = submit_actions(start_browsing(views=["clusters"]), "enter-1")
    refined_query = f'library "{get_current_view().phrases[0]}"'

    submit_actions(client, "search", phrase_1="on")
    submit_actions(client, "enter-1", "search")

    queries = [search.query for search in Search.objects.order_by("pk")]
    assert queries == ["library", refined_query, refined_query]
    assert get_column(get_event_data("interaction"), "action") == [
        "start",
        "zoom",
        "search",
        "zoom",
        "search",
    ]


@pytest.mark.parametrize(
    ("query", "message"), [("zeppelin", "too few documents: 3"), (" ", "query is empty")]
)
def test_failed_query_keeps_results(collection, query, message):
    client = start_browsing()
    original_titles = get_listed_titles(client)
    assert message in submit_actions(client, "search", query=query).text
    assert get_listed_titles(client) == original_titles
    assert submit_actions(client, "open-1").select_texts(".document-title") == original_titles[:1]


def test_dismiss_and_restore_cluster(collection):
    client = start_browsing({"algorithm": "c3m"}, exclusion="dismiss", representation="D")
    all_ranks = set(range(1, 121))
    first_ranks, second_ranks = (set(group["ranks"]) for group in get_current_view().entries[:2])

    submit_actions(client, "dismiss-1", "dismiss-2")
    assert get_listed_titles(client) == get_result_titles(sorted(all_ranks - first_ranks - second_ranks)[:20])

    submit_actions(client, "restore-1")
    assert get_current_view().ranks == sorted(all_ranks - second_ranks)


@pytest.mark.parametrize("exclusion", ["dismiss", "feedback"])
def test_dismissing_all_clusters_empties_views(collection, exclusion):
    client = start_browsing(
        {"algorithm": "topics"}, exclusion=exclusion, views=["list", "index", "clusters", "sites"]
    )
    group_count = len(get_current_view().entries)
    submit_actions(client, *(f"dismiss-{position}" for position in range(1, group_count + 1)))
    assert "Every result has been dismissed" in client.text
    for kind in ("index", "clusters", "sites"):
        assert "0 documents" in submit_actions(client, f"view-{kind}").text
    assert get_listed_titles(submit_actions(client, "view-list", "restore-1"))


@pytest.mark.parametrize(("min_potential", "expected_kind"), [(1, "clusters"), (900, "list")])
def test_min_potential_selects_initial_view(collection, min_potential, expected_kind):
    start_browsing(views=["clusters"], min_potential=min_potential)
    assert get_current_view().kind == expected_kind
    assert get_current_view().potential > 1


@pytest.mark.parametrize(("ad_threshold", "expected_count"), [(1, 3), (900, 0)])
def test_ad_threshold(collection, ad_threshold, expected_count):
    client = start_browsing(views=["list", "clusters"], ad=True, ad_threshold=ad_threshold)
    assert len(client.select_texts(".ad li")) == expected_count


def test_server_enforces_time_limit(collection):
    client = submit_actions(start_browsing(time_limit_seconds=60, goal="find_many"), "open-1")
    advance_task_clock(45)
    assert client.reload().select_texts("[role=timer]") == ["0:15"]

    advance_task_clock(16)
    assert "The time for this task is up" in submit_actions(client, "mark").text
    assert get_column(get_event_data("too_late"), "action") == ["mark"]
    assert not Interaction.objects.filter(action="mark").exists()

    assert submit_actions(client.reload(), "next").step == "done"
    [task] = export_tables()["tasks"]
    assert task["ending"] == "time_up"
    assert task["seconds"] == "60.0"


def test_first_mark_ends_find_one_task(collection):
    assert submit_actions(start_browsing(goal="find_one"), "open-2", "mark").step == "done"
    assert BrowseTask.objects.get().ending == "found"


@pytest.mark.parametrize(
    "action",
    [
        "open-21",
        "open-0",
        "open--1",
        "open-1-1",
        "page-7",
        "view-index",
        "dismiss-1",
        "mark",
        "back",
        "enter-1",
    ],
)
def test_unavailable_action_changes_nothing(collection, action):
    client = start_browsing()
    assert "nothing was changed" in client.post(client.build_form_data(action=action)).text
    assert Interaction.objects.count() == 1
    assert ResultView.objects.count() == 1


def test_double_submit_counts_once(collection):
    client = start_browsing()
    form_data = client.build_form_data(action="open-1")
    assert client.post(form_data).post(form_data).select_texts(".document-title") == get_result_titles([1])
    assert Interaction.objects.filter(action="open").count() == 1


def open_result_with_url(url):
    """Return a client that has opened result 3, and the path of that result's redirect view."""
    documents = [Document(str(number), "library", url=url) for number in range(12)]
    import_collection("corpus", documents, TextSettings())
    client = submit_actions(start_browsing(), "open-3")
    return client, f"{client.url}web/{Interaction.objects.latest('pk').pk}/"


def assert_other_participant_gets_404(client, redirect_path):
    other_client = ParticipantClient().advance_to("browse")
    assert other_client.client.get(redirect_path.replace(client.url, other_client.url)).status_code == 404


def test_web_result_redirects_to_stored_url(db):
    url = "https://example.org/a?b=1"
    client, redirect_path = open_result_with_url(url)
    assert get_column(client.page.select("article a"), "href") == [redirect_path]

    response = client.client.get(redirect_path + "?url=https://elsewhere.example/")

    assert response.status_code == 302
    assert response["Location"] == url
    assert get_column(get_event_data("web_page_opened"), "position") == [3]
    assert_other_participant_gets_404(client, redirect_path)


@pytest.mark.parametrize("url", ["javascript:alert(1)//http://a", "//example.org", "http://["])
def test_web_result_rejects_invalid_url(db, url):
    client, redirect_path = open_result_with_url(url)
    assert not client.page.select("article a")

    response = client.client.get(redirect_path + "?url=https://elsewhere.example/")

    assert response.status_code == 404
    assert "Location" not in response
    assert b"cannot be opened" in response.content
    assert not get_event_data("web_page_opened")
    assert_other_participant_gets_404(client, redirect_path)


@pytest.mark.parametrize(("cluster_on", "has_clusters"), [("text", True), ("snippets", False)])
def test_snippet_clustering_ignores_other_text(db, cluster_on, has_clusters):
    common_prefix = "A library is a place. " * 20
    documents = [
        Document(document.id, "Note", common_prefix + document.abstract.replace("library", ""))
        for document in generate_corpus()[:60]
    ]
    import_collection("corpus", documents, TextSettings())

    client = start_browsing({"cluster_on": cluster_on}, views=["index"])

    assert bool(Search.objects.get().clustering["clusters"]) == has_clusters
    assert ("too little in common" not in client.text) == has_clusters


@pytest.mark.parametrize(
    ("steps", "message"),
    [
        ([BROWSE_STEP], "query step"),
        ([QUERY_STEP, RANK_STEP, BROWSE_STEP], "new_queries to false"),
        ([QUERY_STEP, BROWSE_STEP | {"ad": True}], r"views .* list and clusters .* got \[list\]"),
        (
            [QUERY_STEP, BROWSE_STEP | {"views": ["index"], "exclusion": "dismiss"}],
            r"views .* list .* got \[index\]",
        ),
    ],
)
def test_invalid_browse_step_is_rejected(collection, steps, message):
    with pytest.raises(InputError, match=message):
        create_study(*steps)


def test_click_measures_of_known_path(collection):
    client = start_browsing({"algorithm": "topics"}, views=["clusters"], goal="find_many", page_size=30)
    assert [len(group["ranks"]) for group in get_current_view().entries] == [30] * 4
    timed_actions = [
        (10, "open-2-2"),  # Skips 1 snippet and 1 cluster.
        (5, "mark"),
        (1, "back"),
        (2, "enter-4"),
        (12, "open-5"),  # Cluster 2 showed three titles: 1 + 4 snippets, and 1 cluster.
        (3, "back"),
        (1, "open-5"),  # A repeated click.
        (1, "back"),
        (25, "open-9"),  # 3 snippets.
        (4, "mark"),
        (1, "back"),
        (1, "back"),
        (34, "open-1-1"),  # 21 + 0 snippets, and 2 clusters.
    ]
    elapsed_seconds = 0
    for seconds, action in timed_actions:
        submit_actions(client, action)
        elapsed_seconds += seconds
        latest_pk = Interaction.objects.latest("pk").pk
        Interaction.objects.filter(pk=latest_pk).update(seconds=elapsed_seconds, server_ms=100)
    submit_actions(client, "next")

    report = analyse_study(Study.objects.get())

    clicks = report.table("clicks")
    assert get_column(clicks, "snippets_passed") == [1, 5, 3, 21]
    assert get_column(clicks, "distance") == [2, 6, 3, 23]
    assert get_column(clicks, "clusters_followed") == [1, 2, 2, 3]
    assert get_column(clicks, "replayed") == [1, 2, 2, 3]
    assert get_column(clicks, "seconds") == pytest.approx([10 - 0.1, 20 - 0.4, 30 - 0.4, 40 - 0.4])
    # The probability that four documents, drawn from four clusters of 30, all miss one particular cluster.
    miss_probability = 90 * 89 * 88 * 87 / (120 * 119 * 118 * 117)
    assert get_column(clicks, "random")[::3] == pytest.approx([1, 4 * (1 - miss_probability)], abs=0.2)
    [documents_followed] = report.table("documents_followed")
    assert documents_followed["mean"] == 4
    assert documents_followed["4"] == 1
    assert get_column(report.table("finds"), "seconds") == [15, 64 - 15]
    [task_success] = report.table("task_success")
    assert task_success["success"] == 1
    assert task_success["found"] == 2
    assert task_success["seconds_to_the_first"] == 15


def test_dismissal_loss_uses_later_judgements(collection):
    client = start_browsing({"algorithm": "topics"}, [JUDGE_STEP], exclusion="dismiss")
    dismissed_ranks, restored_ranks = get_column(get_current_view().entries[:2], "ranks")
    submit_actions(client, "dismiss-2", "dismiss-1", "restore-2", "next")
    submit_judgements(client, {*dismissed_ranks[:4], *restored_ranks[:16]})

    [row] = analyse_study(Study.objects.get()).table("dismissals")

    assert row["relevant"] == 20
    assert row["lost"] == 4
    assert row["by_chance"] == 5
    assert row["irrelevant"] == 100
    assert row["removed"] == 26


def test_majority_vote_and_adjudication(collection):
    create_study(QUERY_STEP | {"need": "assigned"}, BROWSE_STEP | {"goal": "find_many"}, **TOPIC_SETTINGS)
    # Result 1 is marked by a majority, 2 by a minority, 3 by half, and 4 by its only viewer.
    for marked_positions, unmarked_positions in (([1, 2, 3, 4], []), ([1], [2, 3]), ([], [1, 2])):
        client = ParticipantClient().advance_to("browse")
        for position in marked_positions:
            submit_actions(client, f"open-{position}", "mark", "back")
        for position in unmarked_positions:
            submit_actions(client, f"open-{position}", "back")
        submit_actions(client, "next")

    report = analyse_study(Study.objects.get())
    assert get_column(report.table("task_measures"), "finds") == [1, 1, 0]
    assert "2 marked documents had a tied vote" in " ".join(report.notes)

    console = create_console_client("admin")
    url = "/console/studies/test/relevance/"
    page_text = get_main_text(console.get(url))
    titles = get_result_titles([1, 2, 3, 4])
    assert [title for title in titles if title in page_text] == titles[2:]

    results = Search.objects.earliest("pk").results
    form_data = {f"relevant-{results.get(rank=3).pk}": "1", f"relevant-{results.get(rank=4).pk}": "0"}
    assert "0 of 2" in get_main_text(console.post(url, form_data, follow=True))

    report = analyse_study(Study.objects.get())
    assert get_column(report.table("task_measures"), "finds") == [2, 1, 0]
    assert "tied vote" not in " ".join(report.notes)


def test_replay_matches_served_pages(collection):
    client = submit_actions(start_browsing(views=VIEW_KINDS), "view-index", "enter-1", "open-1", "mark")
    console = create_console_client("admin")
    session = BrowseTask.objects.get().session
    replayed_pages = [
        console.get(f"/console/studies/test/sessions/1/screens/{snapshot.sequence}/").content.decode()
        for snapshot in session.page_snapshots.order_by("sequence")
    ]
    token = session.participant.token
    served_pages = [response.content.decode().replace(token, "-") for response in client.responses]
    assert replayed_pages[-5:] == served_pages[-5:]


def test_withdrawal_erases_views_and_interactions(collection):
    client = submit_actions(start_browsing(views=VIEW_KINDS), "view-index", "enter-1", "open-1", "mark")
    client.post({}, client.url + "withdraw/")
    assert ResultView.objects.count() == 0
    assert Interaction.objects.count() == 0


def test_result_marked_before_dismissal_is_not_lost(collection):
    client = start_browsing({"algorithm": "topics"}, [JUDGE_STEP], exclusion="dismiss", page_size=120)
    marked_rank, lost_rank, *_ = get_current_view().entries[0]["ranks"]
    submit_actions(client, f"open-{marked_rank}", "mark", "back", "dismiss-1", "next")
    submit_judgements(client, {marked_rank, lost_rank})

    [row] = analyse_study(Study.objects.get()).table("dismissals")

    assert row["relevant"] == 1
    assert row["lost"] == 1
    assert row["by_chance"] == pytest.approx(29 / 119)


@pytest.mark.parametrize("representation", REPRESENTATIONS)
def test_summary_title_opens_cluster_member(collection, representation):
    client = start_browsing(views=["clusters"], representation=representation, zoom=True)
    submit_actions(client, "zoom-clusters", entry_2="on", entry_3="on")
    group = get_current_view().entries[0]
    summary_titles = group["summary"]["titles"]
    assert len(client.select_texts(".entry:nth-of-type(1) .title")) == len(summary_titles)

    submit_actions(client, "open-1-2")
    assert summary_titles[1].strip("… ") in client.text
    assert Interaction.objects.latest("pk").result.rank in group["ranks"]


@pytest.mark.parametrize("overrides", [{"browse.representation": "D"}, {"query.algorithm": "c3m"}])
def test_different_interfaces_need_different_names(collection, overrides):
    conditions = [{"id": "a"}, {"id": "b", "set": overrides}]
    with pytest.raises(InputError, match="pooled"):
        start_browsing(views=["clusters"], study_settings={"conditions": conditions})

    conditions = [{"id": "a"}, {"id": "b", "set": overrides | {"browse.interface": "b"}}]
    start_browsing(views=["clusters"], study_settings={"conditions": conditions})


def test_topic_with_votes_cannot_be_redefined(collection):
    start_browsing({"need": "assigned"}, study_settings=TOPIC_SETTINGS)
    start_browsing({"need": "assigned"}, study_settings=TOPIC_SETTINGS, page_size=5)
    redefined_topic = {"id": "t", "query": "library", "description": "Other."}
    with pytest.raises(InputError, match="a new id"):
        start_browsing({"need": "assigned"}, study_settings={"topics": [redefined_topic]})
