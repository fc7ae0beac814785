"""Sentences about a study's procedure, generated from its frozen study document."""

from collections.abc import Iterator

from analysis.dataset.records import VersionData
from analysis.dataset.task_layout import FrozenConfigDict, iter_enabled_steps
from analysis.reports.labels import build_step_titles
from analysis.sample import Sample
from clusterstudy.common.constants import ParticipantKind
from clusterstudy.common.formatting import format_count, format_list

_MAX_VALUE_LENGTH = 60
RECRUITMENT_DESCRIPTIONS = {
    "open": "through an open link",
    "invitation": "by personal invitation",
    "prolific": "through Prolific",
    "sona": "through SONA",
}
_INFORMATION_NEED_DESCRIPTIONS = {
    "own": "a need of their own",
    "assigned": "an assigned topic",
    "earlier": "the need of an earlier session",
}
_COUNTERBALANCING_DESCRIPTIONS = {
    "alternating": "alternated between sessions",
    "random": "was drawn at random for each session",
    "latin": "followed a Latin square",
    "williams": "followed a Williams square",
}
_VIEW_DESCRIPTIONS = {
    "list": "a ranked list",
    "sites": "a list by source",
    "clusters": "cluster summaries",
    "index": "a dynamic index",
    "combined": "an index above cluster summaries",
}
_ALGORITHM_CITATIONS = {
    "c3m": " (cover coefficients; Can and Ozkarahan, 1990, as adapted by Kural, 1999)",
    "stc": " (suffix tree clustering; Zamir, 1999)",
    "frequent-sets": " (Zamir, 1999)",
    "buckshot": " (Cutting and others, 1992)",
    "fractionation": " (Cutting and others, 1992)",
}
_REPRESENTATION_DESCRIPTIONS = {
    "A": "its most distinctive terms, its seed's title and the titles that the seed covers most",
    "B": "its terms, its seed's title and the titles that the seed covers most",
    "C": "its seed's title and the titles with the most query terms and cluster terms",
    "D": "its seed's title, the titles that the seed covers most, and its terms",
    "E": "the titles with the most query terms and cluster terms, and its terms",
    "grouper": "its phrases with their coverage, its frequent words and some titles",
    "sentences": "the sentences with the most query terms and cluster terms, and its terms",
    "context": "the words around the query's terms in its central results, and its terms",
}
_SEARCH_STEP_TYPES = ("query", "rank_clusters", "browse", "judge")
_ENGINE_DESCRIPTIONS = {
    "web": "the web",
    "fixed": "fixed result lists",
    "opensearch_index": "an OpenSearch index",
}


def iter_steps_of_type(config: FrozenConfigDict, step_type: str) -> Iterator[FrozenConfigDict]:
    """Yield the steps of `step_type`, except practice query steps and the steps that use their results."""
    is_practice = False
    for step in iter_enabled_steps(config):
        is_practice = step.get("practice", is_practice)
        if step["type"] == step_type and not (is_practice and step_type in _SEARCH_STEP_TYPES):
            yield step


def _list_steps(version: VersionData, step_type: str) -> list[FrozenConfigDict]:
    """List the steps of `step_type` in all conditions."""
    return [step for config in version.conditions.values() for step in iter_steps_of_type(config, step_type)]


def describe_procedure(sample: Sample, version: VersionData) -> Iterator[str]:
    yield from _describe_participants(sample, version)
    yield from describe_conditions(version)
    yield from describe_tasks(version)
    if len(sample.used_versions) > 1:
        yield f"This describes version {version.number} of the study, the latest of those that it had."
    for factor, selected_values in (("condition", sample.conditions), ("version", sample.versions)):
        if selected_values:
            yield f"Only the sessions of {factor} {format_list(selected_values)} are analysed here."


def describe_tasks(version: VersionData) -> Iterator[str]:
    yield from _describe_searching(version)
    yield from _describe_result_pages(version)
    yield from _describe_cluster_ranking(version)
    yield from _describe_counterbalancing(version)
    if judge_steps := _list_steps(version, "judge"):
        scales = format_list(map(_describe_relevance_scale, judge_steps), "or")
        yield f"They judged every result in random order, {scales}."
    if step_ids := dict.fromkeys(step["id"] for step in _list_steps(version, "questionnaire")):
        titles = build_step_titles(version)
        quoted_titles = format_list(f"“{titles[step_id]}”" for step_id in step_ids)
        yield f"They answered {format_count(len(step_ids), 'questionnaire')}: {quoted_titles}."


def _describe_participants(sample: Sample, version: VersionData) -> Iterator[str]:
    if sample.study.has_session_table:
        sessions = [session for session in sample.study.sessions if session.kind == sample.kind]
        participants = format_count(len({session.participant for session in sessions}), "participant")
        if sample.kind == ParticipantKind.REAL:
            origin = f"recruited {RECRUITMENT_DESCRIPTIONS[version.document['recruitment']['through']]}"
        else:
            origin = f"all of them {sample.kind}"
        yield f"The study had {participants}, {origin}, who began {format_count(len(sessions), 'session')}."
        if sample.study.erased_count and sample.kind == ParticipantKind.REAL:
            yield f"Another {sample.study.erased_count:,} withdrew or were erased."


def describe_conditions(version: VersionData) -> Iterator[str]:
    if len(version.conditions) > 1:
        conditions = (
            f"“{condition['id']}” ({_describe_overrides(condition['set'], version) or 'as described here'})"
            for condition in version.document["conditions"]
        )
        yield (
            "Each was assigned at random, with balanced numbers, to one of the conditions "
            f"{format_list(conditions)}."
        )


def _describe_searching(version: VersionData) -> Iterator[str]:
    query_steps = _list_steps(version, "query")
    if not query_steps:
        return
    collections = format_list(map(_describe_collection, version.collections), "or")
    needs = format_list((_INFORMATION_NEED_DESCRIPTIONS[step["need"]] for step in query_steps), "or")
    yield f"They searched {collections} for {needs}."
    topic_ids = dict.fromkeys(
        topic_id
        for config in version.conditions.values()
        for topic_id in _list_non_practice_topic_ids(config)
    )
    if topic_ids:
        yield (
            f"The study had {format_count(len(topic_ids), 'topic')}, given "
            "in rotation unless a task named its own."
        )


def _describe_result_pages(version: VersionData) -> Iterator[str]:
    query_steps = _list_steps(version, "query")
    browse_steps = _list_steps(version, "browse")
    if browse_steps or _list_steps(version, "rank_clusters"):
        result_counts = format_list((step["results"] for step in query_steps), "or")
        algorithms = format_list(map(_describe_algorithm, query_steps), "or")
        yield f"The top {result_counts} results were clustered with {algorithms}."
    if browse_steps:
        interfaces = format_list(map(_describe_interface, browse_steps), "or")
        yield f"They used a live result page with {interfaces}."
    time_limits = [step["time_limit_seconds"] for step in browse_steps if step["time_limit_seconds"]]
    if time_limits:
        yield f"A task could last {format_list(time_limits, 'or')} seconds."


def _describe_cluster_ranking(version: VersionData) -> Iterator[str]:
    ranking_steps = _list_steps(version, "rank_clusters")
    if not ranking_steps:
        return
    # One entry for each distinct set of representations among the conditions.
    representation_sets = {
        format_list(
            sorted(f"Rep-{step['representation']}" for step in iter_steps_of_type(config, "rank_clusters"))
        )
        for config in version.conditions.values()
    }
    representations = format_list(sorted(representation_sets - {""}), "or")
    if len(representation_sets) > 1:
        representations += ", depending on the condition"
    yield (
        "Participants ranked the clusters by expected usefulness, without seeing the ranked list, as "
        f"shown in {representations}."
    )
    built_in_names = sorted(
        {step["representation"] for step in ranking_steps} & _REPRESENTATION_DESCRIPTIONS.keys()
    )
    for name in built_in_names:
        yield f"Rep-{name} summarised a cluster by {_REPRESENTATION_DESCRIPTIONS[name]}."
    uses_only_c3m = {step["algorithm"] for step in _list_steps(version, "query")} == {"c3m"}
    mentions_seed = any("seed" in _REPRESENTATION_DESCRIPTIONS[name] for name in built_in_names)
    if mentions_seed and not uses_only_c3m:
        yield (
            "Outside C3M, the seed was the result nearest to the cluster's centroid, and coverage was "
            "the cosine with it."
        )
    if all(step["shuffle"] for step in ranking_steps):
        yield "The clusters stood in random order."


def _describe_counterbalancing(version: VersionData) -> Iterator[str]:
    titles = build_step_titles(version)
    sentences = []
    for block in _list_steps(version, "block"):
        if scheme := _COUNTERBALANCING_DESCRIPTIONS.get(block["order"]):
            members = format_list(_describe_block_member(step, titles) for step in block["steps"])
            sentences.append(f"The order of {members} {scheme}.")
    yield from dict.fromkeys(sentences)


def _describe_algorithm(step: FrozenConfigDict) -> str:
    return f"the method “{step['algorithm']}”{_ALGORITHM_CITATIONS.get(step['algorithm'], '')}"


def describe_algorithm_parameters(version: VersionData) -> Iterator[str]:
    for config in version.conditions.values():
        displays_clusters = any(iter_steps_of_type(config, "rank_clusters")) or any(
            iter_steps_of_type(config, "browse")
        )
        for step in iter_steps_of_type(config, "query"):
            if displays_clusters and step["parameters"]:
                yield f"The parameters of “{step['algorithm']}” were: {_format_settings(step['parameters'])}."


def _list_non_practice_topic_ids(config: FrozenConfigDict) -> list[str]:
    practice_only_ids = {step["topic"] for step in iter_enabled_steps(config) if step.get("practice")}
    practice_only_ids -= {step["topic"] for step in iter_steps_of_type(config, "query")}
    return [topic["id"] for topic in config["topics"] if topic["id"] not in practice_only_ids]


def _describe_interface(step: FrozenConfigDict) -> str:
    features = {
        "zooming": step["zoom"],
        "the cluster ad": step["ad"],
        "dismissable clusters": step["exclusion"] != "none",
        "negative feedback": step["exclusion"] == "feedback",
    }
    views = [_VIEW_DESCRIPTIONS[view] for view in step["views"]]
    enabled_features = [feature for feature, is_enabled in features.items() if is_enabled]
    description = format_list([*views, *enabled_features])
    return f"{description} (“{step['interface']}”)" if step["interface"] else description


def _describe_block_member(step: FrozenConfigDict, titles: dict[str, str]) -> str:
    if step["type"] != "block":
        return f"“{titles.get(step['id'], step['title'])}”"
    if step["id"]:
        return f"the block “{step['id']}”"
    return f"the block that starts with {_describe_block_member(step['steps'][0], titles)}"


def _describe_overrides(overrides: FrozenConfigDict, version: VersionData) -> str:
    """Describe a condition's settings. Those of a step are keyed "step_id.setting"."""
    titles = build_step_titles(version)
    titles_by_setting: dict[str, list[str]] = {}
    for path, value in overrides.items():
        step_id, _, name = path.partition(".")
        is_step_setting = step_id in titles
        step_titles = titles_by_setting.setdefault(
            _format_settings({name if is_step_setting else path: value}), []
        )
        if is_step_setting:
            step_titles.append(titles[step_id])
    descriptions = []
    for setting, step_titles in titles_by_setting.items():
        steps = f"“{step_titles[0]}”" if len(step_titles) == 1 else f"{len(step_titles)} steps"
        descriptions.append(f"{setting} in {steps}" if step_titles else setting)
    return ", ".join(descriptions)


def _format_settings(settings: FrozenConfigDict) -> str:
    return ", ".join(f"{name} = {_truncate_value(value)}" for name, value in settings.items())


def _truncate_value(value: object) -> str:
    if isinstance(value, list):
        value = format_list(value)
    text = " ".join(str(value).split())
    return text if len(text) <= _MAX_VALUE_LENGTH else f"{text[:_MAX_VALUE_LENGTH]}…"


def _describe_collection(collection: FrozenConfigDict) -> str:
    if collection["engine"] in _ENGINE_DESCRIPTIONS:
        return f"{_ENGINE_DESCRIPTIONS[collection['engine']]} (“{collection['name']}”)"
    document_count = format_count(collection["documents"], "document")
    return f"the collection “{collection['name']}” ({document_count}, ranked by BM25)"


def _describe_relevance_scale(step: FrozenConfigDict) -> str:
    if not step["grades"]:
        return "as relevant or not"
    threshold_grade = step["grades"][step["relevant_from"]]
    return f"on {len(step['grades'])} grades, of which “{threshold_grade}” and above counted as relevant"
