"""Builds the CSV tables that the analysis reads."""

import csv
import random


def make_search(relevant, clusters, **rankings):
    """Describe one search for `write_tables`.

    `relevant` has one character per result in list order: 1, 0, or ? for unjudged. Each cluster is a
    collection of list ranks, from 1. `rankings` gives the cluster ranks by representation.
    """
    return relevant, clusters, rankings


# Relevant: 1, 2, 4, 7. Result 4 is in two clusters, and 10 in none.
EXAMPLE_SEARCH = make_search("1101001000", [[1, 4, 7], [2, 4, 5, 8], [3, 6, 9]], D=[1, 2, 3], E=[2, 3, 1])


def generate_study_searches(skilled):
    """Generate 55 searches with random clusters, ranked by precision if `skilled` and otherwise at random."""
    rng = random.Random(5)
    searches = []
    for _ in range(55):
        relevant = "".join(str(int(rng.random() < 0.7 - rank / 80)) for rank in range(50))
        shuffled_ranks = rng.sample(range(1, 51), 50)
        clusters = [shuffled_ranks[start::5] for start in range(5)]
        if skilled:
            clusters.sort(key=lambda members: -sum(relevant[rank - 1] == "1" for rank in members))
        searches.append(make_search(relevant, clusters, D=[1, 2, 3, 4, 5]))
    return searches


def write_tables(directory, *searches):
    """Write the four required tables."""
    tables = {
        "results": ["search,document,rank"],
        "members": ["search,cluster,document"],
        "rankings": ["search,representation,cluster,rank"],
        "judgements": ["search,document,relevant"],
    }
    for search_id, (relevant, clusters, rankings) in enumerate(searches, 1):
        for rank, judgement in enumerate(relevant, 1):
            tables["results"].append(f"{search_id},d{rank},{rank}")
            if judgement != "?":
                tables["judgements"].append(f"{search_id},d{rank},{judgement}")
        for cluster_id, members in enumerate(clusters, 1):
            tables["members"] += [f"{search_id},{cluster_id},d{member}" for member in members]
            tables["rankings"] += [
                f"{search_id},{representation},{cluster_id},{ranks[cluster_id - 1] or ''}"
                for representation, ranks in rankings.items()
            ]
    for name, rows in tables.items():
        (directory / f"{name}.csv").write_text("\n".join(rows) + "\n")
    return directory


def write_sessions(directory, *sessions):
    """Write one session per search. Each of `sessions` is a mapping that overrides the default columns."""
    defaults = {
        "status": "completed",
        "version": 1,
        "condition": "a",
        "kind": "real",
        "excluded": "",
        "flags": "",
    }
    rows = [
        {"session": number, "participant": number, **defaults, **overrides}
        for number, overrides in enumerate(sessions, 1)
    ]
    write_rows(directory / "sessions.csv", rows)
    write_rows(
        directory / "searches.csv",
        [{"search": row["session"], "session": row["session"], "final": 1, "topic": "t"} for row in rows],
    )
    return directory


def write_rows(path, rows):
    with path.open("w", encoding="utf-8", newline="") as stream:
        writer = csv.DictWriter(stream, dict.fromkeys(column for row in rows for column in row))
        writer.writeheader()
        writer.writerows(rows)
    return path


def add_column(path, column, get_value):
    with path.open(encoding="utf-8", newline="") as stream:
        rows = [row | {column: get_value(row)} for row in csv.DictReader(stream)]
    write_rows(path, rows)
