"""`evaluate`: the report that scores clustering algorithms on a test collection (Zamir, 1999)."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from statistics import fmean

import numpy as np
from scipy import stats

from analysis.evaluation import test_lists
from analysis.evaluation.corpus import Corpus, compute_corpus_hash
from analysis.evaluation.experiment import (
    DEFAULT_ALGORITHM_SPECS,
    DEFAULT_RESULT_COUNT,
    RANDOM_BASELINE,
    RANKED_LIST_BASELINE,
    Experiment,
    compute_mean_scores,
    run_experiments,
)
from analysis.evaluation.ranking_metrics import MAX_SEARCH_LENGTH_TARGET, RECALL_LEVELS
from analysis.measure_names import RANDOM_CLUSTERING_COUNT
from analysis.reports.rendering import charts, columns
from analysis.reports.rendering.base_report import SOFTWARE_VERSION, BaseReport
from analysis.reports.rendering.blocks import (
    ReportColumn,
    ReportFigure,
    ReportRow,
    ReportSection,
    ReportTable,
    format_number_cell,
    format_p_value,
    format_percent,
)
from analysis.reports.rendering.columns import format_p_value_with_holm, format_win_tie_loss
from analysis.stats.significance import TIE_DECIMALS, Estimate, SignCounts, apply_holm_correction
from clustering.factory import parse_algorithm_spec
from clusterstudy.common.errors import InputError
from clusterstudy.common.formatting import format_count, format_list
from search.files.input_file import InputFile
from search.passages import LONG_DOCUMENT_CHARACTERS

type _MeasureColumns = Mapping[str, ReportColumn]
"""Columns by the name of the measure in `ScoresByMeasure`."""

_ALGORITHM = ReportColumn("method", "Method")
_MEASURE = ReportColumn("measure", "Measure")
_AVERAGE_PRECISION_COLUMNS = {
    "ap_10": ReportColumn("ap_at_10", "AP at 10%"),
    "ap_max": ReportColumn("repeats_skipped", "Repeats skipped"),
    "ap_min": ReportColumn("repeats_counted", "Repeats counted"),
    "ap_5": ReportColumn("at_5", "At 5%"),
    "ap_20": ReportColumn("at_20", "At 20%"),
    "ap_100": ReportColumn("at_100", "At 100%"),
    "ap_cluster": ReportColumn("in_the_best_cluster", "In the best cluster"),
}
_SUBTOPIC_COLUMNS = {
    "b_f1": ReportColumn("b_cubed_f1", "B-cubed F1"),
    "b_precision": ReportColumn("b_cubed_precision", "B-cubed precision"),
    "b_recall": ReportColumn("b_cubed_recall", "B-cubed recall"),
    "rand": ReportColumn("adjusted_rand", "Adjusted Rand"),
    **{
        f"recall_{depth}": ReportColumn(f"subtopic_recall_at_{depth}", f"Subtopic recall at {depth}")
        for depth in test_lists.RECALL_DEPTHS
    },
}
_PURITY_COLUMNS = {
    "factor": ReportColumn("precision_factor", "Precision factor"),
    "factor_normalised": ReportColumn("factor_normalised", "Factor, normalised"),
    "accuracy": ReportColumn("pair_wise_accuracy", "Pair-wise accuracy"),
    "accuracy_normalised": ReportColumn("accuracy_normalised", "Accuracy, normalised"),
}
_CLUSTER_STATISTICS_COLUMNS = {
    "clusters": columns.CLUSTER_COUNT,
    "clustered": ReportColumn("share_clustered", "Share clustered"),
    "overlap": ReportColumn("clusters_per_result", "Clusters per result"),
}
_PER_LIST_COLUMNS = (
    _AVERAGE_PRECISION_COLUMNS | _SUBTOPIC_COLUMNS | _PURITY_COLUMNS | _CLUSTER_STATISTICS_COLUMNS
)

# The x coordinate of each measure that is a point on a curve. `RECALL_LEVELS` are in tenths.
_RECALL_BY_MEASURE = {f"precision_{level}": level / 10 for level in RECALL_LEVELS}
_TARGET_BY_MEASURE = {f"length_{target}": target for target in range(1, MAX_SEARCH_LENGTH_TARGET + 1)}

_INTERPOLATED_PRECISION_COLUMNS = {
    measure: ReportColumn(f"{recall:.1f}".replace(".", "_"), f"{recall:.1f}")
    for measure, recall in _RECALL_BY_MEASURE.items()
}
_TREC_PRECISION_COLUMNS = {
    f"precision_trec_{level}": _INTERPOLATED_PRECISION_COLUMNS[f"precision_{level}"]
    for level in RECALL_LEVELS
}
_SEARCH_LENGTH_COLUMNS = {
    measure: ReportColumn(str(target), str(target)) for measure, target in _TARGET_BY_MEASURE.items()
}
_SIGN_TEST_MEASURES = ("ap_10", "b_f1", "factor", "factor_normalised")


def evaluate(
    corpus: Corpus,
    methods: Sequence[str] = DEFAULT_ALGORITHM_SPECS,
    *,
    top: int | None = None,
    clusters: Path | str | None = None,
    random_runs: int = RANDOM_CLUSTERING_COUNT,
    seed: int = 0,
    progress: Callable[[float], None] = lambda fraction: None,
) -> BaseReport:
    """Score clustering algorithms on a corpus's judged topics, and test the first against the others.

    Parameters
    ----------
    corpus : Corpus
        Documents, topics and relevance judgements.
    methods : sequence of str
        The algorithms, each as "name" or "name:key=value,key=value".
    top : int, optional
        The number of results per topic. Defaults to `DEFAULT_RESULT_COUNT`, or to the number in `clusters`.
    clusters : Path or str, optional
        A file of precomputed clusterings with topic ids, which are scored first, as the method "given".
    random_runs : int
        The number of random clusterings that are averaged for the baseline.
    seed : int
        The seed of the randomised algorithms and the baseline.
    progress : callable
        Called with the completed fraction, from 0 to 1.

    Returns
    -------
    BaseReport

    Raises
    ------
    InputError
        If there is no algorithm, or no judged topic to score.
    """
    specs = ["given", *methods] if clusters else methods
    algorithms = {spec: parse_algorithm_spec(spec, seed) for spec in specs}
    if not algorithms:
        raise InputError("methods must name at least one algorithm unless clusters is given, got none.")
    topic_lists = list(test_lists.iter_topic_test_lists(corpus, top or DEFAULT_RESULT_COUNT))
    if not topic_lists:
        raise InputError(
            f'Corpus "{corpus.name}" has no topic with results and relevant documents. Import topics and '
            "qrels with import_topics."
        )
    judged_topic_count = len(topic_lists)
    if clusters:
        topic_lists = list(test_lists.iter_test_lists_with_given_clusters(corpus, InputFile(clusters), top))
        if not topic_lists:
            raise InputError(
                f"The clusters file {clusters} has no clustering whose id is that of a judged topic."
            )
    experiments = run_experiments(corpus, topic_lists, algorithms, random_runs, seed, progress)
    mean_length = fmean(len(test_list.results) for test_list in topic_lists)
    return BaseReport(
        title=f"Clustering methods on {corpus.name}",
        summary=(
            f"Scored {format_count(len(algorithms), 'method')} on {format_count(len(topic_lists), 'list')} "
            f"of {mean_length:.0f} results on average."
        ),
        findings=list(_iter_findings(experiments["lists"], list(algorithms))),
        notes=list(_iter_notes(experiments, judged_topic_count - len(topic_lists))),
        sections=list(_iter_sections(experiments)),
        methods=_build_methods_paragraphs(experiments["lists"], random_runs),
        seed=seed,
        data_hash=compute_corpus_hash(
            corpus.topics, [test_list.results.documents for test_list in topic_lists]
        ),
    )


def _iter_sections(experiments: Mapping[str, Experiment]) -> Iterator[ReportSection]:
    yield _build_experiment_section("The topics' lists", "", experiments["lists"])
    if merged := experiments.get("merged"):
        text = (
            f"{format_count(len(merged.test_lists), 'set')} of 2, 4 or 8 disjoint groups of 10 to 100 "
            "documents, in random order. Each group is the need in turn."
        )
        yield _build_experiment_section("Merge, then cluster", "merged_", merged, text)
    if "snippets" in experiments:
        table = _build_snippet_table(experiments["lists"], experiments["snippets"])
        yield ReportSection("Snippets against full text", [table])


def _compute_means_by_algorithm(experiment: Experiment) -> dict[str, test_lists.ScoresByMeasure]:
    return {
        algorithm: compute_mean_scores(scores) for algorithm, scores in experiment.scores_by_algorithm.items()
    }


def _build_score_columns(
    scores: test_lists.ScoresByMeasure, measure_columns: _MeasureColumns, format_spec: str
) -> ReportRow:
    return {
        column: format_number_cell(scores.get(measure), format_spec)
        for measure, column in measure_columns.items()
    }


def _build_experiment_section(
    section_title: str, name_prefix: str, experiment: Experiment, text: str = ""
) -> ReportSection:
    means = _compute_means_by_algorithm(experiment)

    def build_table(
        name: str, title: str, measure_columns: _MeasureColumns, note: str = "", format_spec: str = "z.3f"
    ) -> ReportTable:
        rows: list[ReportRow] = [
            {_ALGORITHM: algorithm, **_build_score_columns(scores, measure_columns, format_spec)}
            for algorithm, scores in means.items()
            if scores.keys() & measure_columns.keys()
        ]
        return ReportTable(name_prefix + name, title, rows, note)

    def build_line_chart(
        name: str, caption: str, x_by_measure: Mapping[str, float], x_label: str, y_label: str
    ) -> ReportFigure:
        curves = {
            algorithm: {float(x): scores[measure] for measure, x in x_by_measure.items() if measure in scores}
            for algorithm, scores in means.items()
        }
        draw = partial(charts.draw_line_chart, curves=curves, x_label=x_label, y_label=y_label)
        return ReportFigure(name_prefix + name, caption, draw)

    bar_panels = {
        title: {algorithm: scores[measure] for algorithm, scores in means.items() if measure in scores}
        for title, measure in (("Average precision in the first 10%", "ap_10"), ("B-cubed F1", "b_f1"))
    }
    return ReportSection(
        section_title,
        [
            ReportFigure(
                f"{name_prefix}overview",
                "Each method's mean over the lists.",
                partial(charts.draw_bar_charts, panels=bar_panels),
            ),
            build_table(
                "subtopics",
                "Recovering the subtopics",
                _SUBTOPIC_COLUMNS,
                "Only labelled results count, and an unclustered one is a cluster of its own.",
            ),
            build_table(
                "reading",
                "Average precision, reading the best clusters first",
                _AVERAGE_PRECISION_COLUMNS,
                "The reader stops after a share of the list. A repeated result is skipped for free or "
                "counts as irrelevant, and the other columns are the mean of the two. The last column "
                "favours large clusters.",
            ),
            build_table(
                "purity",
                "Purity of the clusters",
                _PURITY_COLUMNS,
                "Normalised, each is multiplied by the share of labelled results that are clustered.",
            ),
            ReportTable(
                f"{name_prefix}significance",
                "Sign tests against the first method",
                list(_iter_sign_test_rows(experiment)),
                "W/T/L counts the lists on which the first method scored higher, the same and lower.",
                grouped_by=_MEASURE,
            ),
            build_line_chart(
                "precision_recall",
                "Interpolated precision at each level of recall.",
                _RECALL_BY_MEASURE,
                "Recall",
                "Precision",
            ),
            build_table("precisions", "Precision at each level of recall", _INTERPOLATED_PRECISION_COLUMNS),
            build_table(
                "trec_precisions",
                "The same as trec_eval has it",
                _TREC_PRECISION_COLUMNS,
                "It rounds each level to the nearest number of documents, where the thesis rounds up.",
            ),
            build_line_chart(
                "search_length",
                "Irrelevant results read before each find, over the needs that have so many.",
                _TARGET_BY_MEASURE,
                "Relevant results found",
                "Irrelevant results read",
            ),
            build_table(
                "search_lengths",
                "Irrelevant results read before each find",
                _SEARCH_LENGTH_COLUMNS,
                format_spec=".1f",
            ),
            build_table("shape", "The clusterings", _CLUSTER_STATISTICS_COLUMNS, format_spec=".2f"),
            build_table(
                "speed",
                "Time from text to labels",
                {"seconds": ReportColumn("seconds", "Seconds")},
                "These alone differ from run to run.",
                ".4f",
            ),
            ReportTable(
                f"{name_prefix}scores", "Each list's scores", partial(_iter_per_list_rows, experiment)
            ),
        ],
        text,
    )


def _iter_per_list_rows(experiment: Experiment) -> Iterator[ReportRow]:
    for algorithm, scores_by_list in experiment.scores_by_algorithm.items():
        for test_list, scores in zip(experiment.test_lists, scores_by_list, strict=True):
            yield {
                _ALGORITHM: algorithm,
                ReportColumn("list", "List"): test_list.id,
                **_build_score_columns(scores, _PER_LIST_COLUMNS, "z.3f"),
            }


def _count_signs(experiment: Experiment, algorithm_a: str, algorithm_b: str, measure: str) -> SignCounts:
    """Count the test lists on which `algorithm_a` scores above, equal to and below `algorithm_b`."""
    scores = experiment.scores_by_algorithm
    differences = [
        round(scores_a[measure] - scores_b[measure], TIE_DECIMALS)
        for scores_a, scores_b in zip(scores[algorithm_a], scores[algorithm_b], strict=True)
        if measure in scores_a and measure in scores_b
    ]
    return SignCounts.from_differences(np.array(differences))


def _iter_sign_test_rows(experiment: Experiment) -> Iterator[ReportRow]:
    """Test the first algorithm against each other one, with a Holm correction per measure."""
    first_algorithm, *other_algorithms = experiment.scores_by_algorithm
    for measure in _SIGN_TEST_MEASURES:
        signs_by_algorithm = {}
        for algorithm in other_algorithms:
            signs = _count_signs(experiment, first_algorithm, algorithm, measure)
            if any(signs):
                signs_by_algorithm[algorithm] = signs
        estimates = {algorithm: Estimate(p=signs.p_value) for algorithm, signs in signs_by_algorithm.items()}
        apply_holm_correction(estimates.values())
        for algorithm, signs in signs_by_algorithm.items():
            yield {
                _MEASURE: f"{_PER_LIST_COLUMNS[measure].heading}: {first_algorithm}",
                ReportColumn("against", "Against"): algorithm,
                columns.WIN_TIE_LOSS: format_win_tie_loss(*signs),
                columns.P_VALUE_WITH_HOLM: format_p_value_with_holm(estimates[algorithm], "p"),
            }


def _build_snippet_row(algorithm: str, full_text: Experiment, snippets: Experiment) -> ReportRow:
    full_text_scores = full_text.scores_by_algorithm[algorithm]
    snippet_scores = snippets.scores_by_algorithm[algorithm]
    full_text_precisions = [scores["ap_10"] for scores in full_text_scores]
    snippet_precisions = [scores["ap_10"] for scores in snippet_scores]
    full_text_mean = fmean(full_text_precisions)
    snippet_mean = fmean(snippet_precisions)
    relative_change = snippet_mean / full_text_mean - 1 if any(full_text_precisions) else None
    p_value: float = 1
    if len({*full_text_precisions, *snippet_precisions}) > 1:
        p_value = float(stats.mannwhitneyu(full_text_precisions, snippet_precisions).pvalue)
    speedup = (
        compute_mean_scores(full_text_scores)["seconds"] / compute_mean_scores(snippet_scores)["seconds"]
    )
    return {
        _ALGORITHM: algorithm,
        ReportColumn("full_text", "Full text"): format_number_cell(full_text_mean, "z.3f"),
        ReportColumn("snippets", "Snippets"): format_number_cell(snippet_mean, "z.3f"),
        ReportColumn("change", "Change"): format_percent(relative_change),
        ReportColumn("mann_whitney_p", "Mann-Whitney p"): format_p_value(p_value),
        ReportColumn("times_as_fast", "Times as fast"): format_number_cell(speedup, ".1f"),
    }


def _build_snippet_table(full_text: Experiment, snippets: Experiment) -> ReportTable:
    rows = [
        _build_snippet_row(algorithm, full_text, snippets)
        for algorithm in snippets.scores_by_algorithm
        if algorithm != RANKED_LIST_BASELINE
    ]
    return ReportTable(
        "snippets",
        "Average precision at 10%",
        rows,
        "A snippet is the stretch of the text that best matches the query. The full text of a document of "
        f"over {LONG_DOCUMENT_CHARACTERS:,} characters is its best passage, as in a study.",
    )


def _iter_findings(experiment: Experiment, algorithms: Sequence[str]) -> Iterator[str]:
    """Compare the best algorithm on each headline measure with the runner-up and the baselines."""
    means = _compute_means_by_algorithm(experiment)
    for description, measure in (("B-cubed F1", "b_f1"), ("average precision in the first 10%", "ap_10")):
        mean_scores = {algorithm: scores[measure] for algorithm, scores in means.items() if measure in scores}
        scored_algorithms = [algorithm for algorithm in algorithms if algorithm in mean_scores]
        if not scored_algorithms:
            continue
        best, *runners_up = sorted(scored_algorithms, key=mean_scores.__getitem__, reverse=True)
        baselines = [name for name in (RANDOM_BASELINE, RANKED_LIST_BASELINE) if name in mean_scores]
        comparisons = []
        for algorithm in [*runners_up[:1], *baselines]:
            p_text = format_p_value(_count_signs(experiment, best, algorithm, measure).p_value).text
            comparisons.append(
                f"{algorithm} {mean_scores[algorithm]:.3f} (sign test, uncorrected p {p_text})"
            )
        finding = f"The highest {description} was that of {best}, {mean_scores[best]:.3f}."
        yield f"{finding} Beside it: {format_list(comparisons)}." if comparisons else finding


def _iter_notes(experiments: Mapping[str, Experiment], unclustered_topic_count: int) -> Iterator[str]:
    if unclustered_topic_count:
        topics = format_count(unclustered_topic_count, "judged topic")
        yield f"Left out, as the file has no clusters for them: {topics}."
    yield (
        "The reader is assumed to know which clusters are best, which lifts even random clusters. Compare "
        "with those, and not only with the ranked list."
    )
    if "merged" not in experiments:
        yield (
            "Merge-then-cluster is left out. It needs two groups of 10 to 100 judged documents, and a "
            "method that can cluster any list."
        )
    if "snippets" not in experiments:
        yield (
            "Snippets are not set against full text, which needs longer texts and a method that can "
            "cluster any list."
        )


def _build_methods_paragraphs(experiment: Experiment, random_runs: int) -> list[str]:
    text = (
        "The measures follow Zamir (1999). Clusters are read in descending order of precision, each in "
        "list order, and unclustered results last. Where a list has subtopics, each with two results or "
        "more is one information need. Otherwise the need is the topic. Precision and recall "
        "count all known relevant documents, retrieved or not."
    )
    if random_runs:
        largest_percent = experiment.random_largest_percent
        distribution = f"one cluster took {largest_percent}%" if largest_percent else "all had equal odds"
        text += (
            f" Random clusters are the mean of {random_runs} runs into ten, with the best of three size "
            f"distributions, in which {distribution}."
        )
    return [f"{text} The experiments were run with clusterstudy {SOFTWARE_VERSION}."]
