"""`facets`: the report on whether clusters correspond to the aspects of a topic (Kural, 1999)."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import pairwise

from analysis.evaluation.corpus import Corpus, compute_corpus_hash
from analysis.evaluation.facet_runs import FacetRun
from analysis.evaluation.facets import RECALL_BAND_CUTOFFS
from analysis.evaluation.test_lists import get_relevant_ids
from analysis.reports.expansion_report import (
    build_expansion_section,
    format_expansion_finding,
    iter_expansion_outcomes,
)
from analysis.reports.rendering import charts, columns
from analysis.reports.rendering.base_report import SOFTWARE_VERSION, BaseReport
from analysis.reports.rendering.blocks import (
    UNDEFINED_TEXT,
    ReportCell,
    ReportColumn,
    ReportFigure,
    ReportRow,
    ReportSection,
    ReportTable,
    format_number_cell,
    format_p_value,
    format_percent,
    format_proportion,
)
from analysis.reports.rendering.columns import compute_optional_mean
from analysis.stats.fisher import FisherResult
from analysis.stats.significance import ALPHA
from clusterstudy.common.errors import InputError
from clusterstudy.common.formatting import format_count

_ASPECT = ReportColumn("aspect", "Aspect")
_CONCENTRATION = ReportColumn("concentration", "Concentration")
_DOCUMENTS = ReportColumn("documents", "Documents")

_MAX_QUERY_LABEL_LENGTH = 60
_NO_PASSAGES_NOTE = "No document is long enough to have a best passage, so that setting is left out."
_FISHER_TEST_NOTE = (
    "Fisher's exact test of aspects against clusters. “(MC)” marks a Monte Carlo estimate, and “–” a table "
    "under 2 x 2."
)

_TUNING_COLUMNS = (
    ReportColumn("clusters", "Clusters"),
    ReportColumn("largest", "Largest"),
    ReportColumn("sd_of_sizes", "SD of sizes"),
    ReportColumn("coverage", "Coverage"),
    ReportColumn("overlap_rate", "Overlap rate"),
    ReportColumn("ragbag", "Ragbag"),
    ReportColumn("mean_terms_per_document", "Mean terms per document"),
    ReportColumn("median_terms_per_document", "Median terms per document"),
    ReportColumn("mean_documents_per_term", "Mean documents per term"),
    ReportColumn("median_documents_per_term", "Median documents per term"),
)


def facet_experiments(
    corpus: Corpus, *, seed: int = 0, progress: Callable[[float], None] = lambda fraction: None
) -> BaseReport:
    """Test whether C3M's clusters correspond to the judged aspects of each topic.

    Parameters
    ----------
    corpus : Corpus
        Documents and topics with aspect judgements.
    seed : int
        The seed of the Monte Carlo estimates of Fisher's exact test.
    progress : callable
        Called after each topic with the completed fraction, from 0 to 1.

    Returns
    -------
    BaseReport

    Raises
    ------
    InputError
        If no topic has aspect judgements.
    """
    topics = [
        topic
        for topic in corpus.topics
        if topic.aspects and len(corpus.load_results(topic.query, sorted(topic.aspects)))
    ]
    if not topics:
        raise InputError(
            f'Corpus "{corpus.name}" has no aspect judgements. Import qrels of the form '
            '"topic aspect document grade" with import_topics.'
        )

    runs = []
    for topic in topics:
        runs.append(FacetRun(corpus, topic, seed))
        progress(len(runs) / len(topics))
    has_passages = any(run.has_passages for run in runs)
    expansion_outcomes = list(iter_expansion_outcomes(runs))
    return BaseReport(
        title=f"Clusters and aspects in {corpus.name}",
        summary=f"Clustered the documents of {format_count(len(runs), 'topic')} with C3M.",
        findings=[*_iter_findings(runs), format_expansion_finding(runs, expansion_outcomes)],
        notes=[] if has_passages else [_NO_PASSAGES_NOTE],
        sections=[
            ReportSection("The relevant documents (TREC-REL)", _build_relevant_blocks(runs)),
            ReportSection(
                "Tuning",
                [
                    ReportTable(
                        "tuning",
                        "Means over the topics' relevant documents",
                        list(_iter_tuning_rows(runs, has_passages=has_passages)),
                        "Topics are tested only with the settings that the thesis tested.",
                    )
                ],
            ),
            ReportSection(
                "The top 50 (TREC-USER)",
                [
                    ReportTable(
                        "retrieved",
                        "Aspects in the clusters of the top 50",
                        list(map(_build_retrieved_row, runs)),
                        "Each unretrieved relevant document is given to the cluster whose terms in it "
                        f"weigh most. {_FISHER_TEST_NOTE}",
                    )
                ],
            ),
            build_expansion_section(runs, expansion_outcomes),
            ReportSection(
                "The counts",
                [
                    ReportTable(
                        "counts",
                        "Documents by aspect and cluster",
                        partial(_iter_contingency_rows, runs),
                        grouped_by=columns.TOPIC,
                    )
                ],
            ),
        ],
        methods=[
            "The experiments follow Kural (1999): C3M on terms in at least 4 and at most 60% of the "
            "documents, picked in turns (TN), with the seed check C. Aspects with fewer than two judged "
            f"documents are left out of the tests. They were run with clusterstudy {SOFTWARE_VERSION}."
        ],
        seed=seed,
        data_hash=compute_corpus_hash(topics, [run.relevant_clustering.results.documents for run in runs]),
    )


def _build_fisher_column(column: ReportColumn, result: FisherResult | None) -> ReportRow:
    """Format a p-value. CSV and JSON get a second column that says whether it is exact."""
    exactness_key = f"{column.key}_is_exact"
    if result is None:
        return {column: ReportCell(UNDEFINED_TEXT, {column.key: None, exactness_key: None})}
    text = format_p_value(result.pvalue).text
    if not result.exact:
        text += " (MC)"
    return {column: ReportCell(text, {column.key: result.pvalue, exactness_key: result.exact})}


def _count_significant_tests(results: Sequence[FisherResult | None]) -> tuple[int, int]:
    """Return the number of significant tests and the number of tests that could be run."""
    p_values = [result.pvalue for result in results if result]
    return sum(p_value <= ALPHA for p_value in p_values), len(p_values)


def _build_relevant_blocks(runs: Sequence[FacetRun]) -> list[ReportTable | ReportFigure]:
    return [
        _build_p_value_figure(runs),
        ReportTable(
            "relevant",
            "Aspects in the clusters of all relevant documents",
            list(map(_build_relevant_row, runs)),
            "Concentration is the mean share of an aspect's documents that are in its largest cell. "
            f"{_FISHER_TEST_NOTE}",
        ),
        ReportTable(
            "recall", "Where the query ranks the relevant documents", list(map(_build_recall_row, runs))
        ),
        ReportTable(
            "concentration", "The concentration of each aspect", partial(_iter_concentration_rows, runs)
        ),
    ]


def _build_p_value_figure(runs: Sequence[FacetRun]) -> ReportFigure:
    """Plot the empirical cumulative distribution of the topics' p-values for each document set."""
    curves: dict[str, dict[float, float]] = {}
    for document_set in runs[0].contingency_tables:
        results = (run.fisher_results[document_set] for run in runs)
        p_values = sorted(result.pvalue for result in results if result)
        if p_values:
            curves[document_set] = {p_value: rank / len(p_values) for rank, p_value in enumerate(p_values, 1)}
    curves["Chance"] = {0: 0, 1: 1}
    return ReportFigure(
        "p_values",
        "The share of topics whose p is at most each value. If clusters ignored aspects, it would not rise "
        "above the diagonal.",
        partial(charts.draw_line_chart, curves=curves, x_label="p", y_label="Share of topics"),
    )


def _build_relevant_row(run: FacetRun) -> ReportRow:
    clustering = run.relevant_clustering
    document_count = len(clustering.document_ids)
    unlabelled_count = sum(document_id not in run.topic.aspects for document_id in clustering.document_ids)
    concentrations = [concentration for _, concentration in clustering.compute_concentrations().values()]
    return {
        columns.TOPIC: f"{run.topic.id}: {run.topic.query[:_MAX_QUERY_LABEL_LENGTH]}",
        columns.RELEVANT: document_count,
        ReportColumn("without_an_aspect", "Without an aspect"): format_proportion(
            unlabelled_count, document_count
        ),
        ReportColumn("aspects", "Aspects"): len(clustering.contingency_table.aspects),
        columns.CLUSTER_COUNT: len(clustering.document_ids_by_cluster),
        _CONCENTRATION: format_percent(compute_optional_mean(concentrations)),
        **_build_fisher_column(columns.P_VALUE, run.fisher_results["Relevant"]),
    }


def _build_recall_row(run: FacetRun) -> ReportRow:
    band_counts: ReportRow = {
        ReportColumn(f"{low + 1}_{high}", f"{low + 1}-{high}"): sum(
            low < rank <= high for rank in run.relevant_ranks
        )
        for low, high in pairwise((0, *RECALL_BAND_CUTOFFS))
    }
    recall = format_proportion(len(run.relevant_ranks), len(get_relevant_ids(run.topic)))
    return {columns.TOPIC: run.topic.id, **band_counts, ReportColumn("recall", "Recall"): recall}


def _iter_concentration_rows(runs: Sequence[FacetRun]) -> Iterator[ReportRow]:
    for run in runs:
        for aspect, (count, concentration) in run.relevant_clustering.compute_concentrations().items():
            yield {
                columns.TOPIC: run.topic.id,
                _ASPECT: aspect,
                _DOCUMENTS: count,
                _CONCENTRATION: format_percent(concentration),
            }


def _iter_tuning_rows(runs: Sequence[FacetRun], *, has_passages: bool) -> Iterator[ReportRow]:
    for parameters in runs[0].tuning_clusterings:
        if not (parameters.best_passages or has_passages):
            continue
        label = f"{parameters.seed_check}, {parameters.picker}, {parameters.max_percent}%"
        if parameters.best_passages and has_passages:
            label = f"passage, {label}"
        measures_by_run = [run.tuning_clusterings[parameters].compute_tuning_measures() for run in runs]
        means: ReportRow = {
            column: format_number_cell(
                compute_optional_mean(measures[column.key] for measures in measures_by_run), ".3g"
            )
            for column in _TUNING_COLUMNS
        }
        significant_count = None
        tested_count = None
        if parameters in runs[0].tuning_fisher_results:
            results = [run.tuning_fisher_results[parameters] for run in runs]
            significant_count, tested_count = _count_significant_tests(results)
        yield {
            ReportColumn("settings", "Settings"): label,
            **means,
            ReportColumn("significant", "Significant"): significant_count,
            ReportColumn("tested", "Tested"): tested_count,
        }


def _build_retrieved_row(run: FacetRun) -> ReportRow:
    relevant_ids = get_relevant_ids(run.topic)
    retrieved_ids = set(run.retrieved_clustering.document_ids)
    return {
        columns.TOPIC: run.topic.id,
        columns.CLUSTER_COUNT: len(run.retrieved_clustering.document_ids_by_cluster),
        ReportColumn("retrieved_relevant", "Retrieved relevant"): len(relevant_ids & retrieved_ids),
        **_build_fisher_column(ReportColumn("p_retrieved", "p, retrieved"), run.fisher_results["Retrieved"]),
        ReportColumn("unretrieved", "Unretrieved"): len(relevant_ids - retrieved_ids),
        ReportColumn("unassigned", "Unassigned"): run.unassigned_count,
        **_build_fisher_column(
            ReportColumn("p_unretrieved", "p, unretrieved"), run.fisher_results["Unretrieved"]
        ),
    }


def _iter_contingency_rows(runs: Sequence[FacetRun]) -> Iterator[ReportRow]:
    for run in runs:
        for document_set, table in run.contingency_tables.items():
            for aspect, counts in zip(table.aspects, table.counts, strict=True):
                for cluster_index in counts.nonzero()[0].tolist():
                    yield {
                        columns.TOPIC: run.topic.id,
                        _DOCUMENTS: document_set,
                        _ASPECT: aspect,
                        columns.CLUSTER: cluster_index + 1,
                        ReportColumn("count", "Count"): int(counts[cluster_index]),
                    }


def _iter_findings(runs: Sequence[FacetRun]) -> Iterator[str]:
    for document_set, scope in (
        ("Relevant", "Among all relevant documents"),
        ("Retrieved", "Among the relevant documents of the top 50"),
        ("Unretrieved", "Among the unretrieved relevant documents, each given to its nearest cluster"),
    ):
        results = [run.fisher_results[document_set] for run in runs]
        significant_count, tested_count = _count_significant_tests(results)
        if tested_count:
            yield (
                f"{scope}, aspects and clusters went together in {significant_count} of "
                f"{format_count(tested_count, 'testable topic')} (p ≤ 0.05, uncorrected). Chance would give "
                f"{ALPHA * tested_count:.1f} at most."
            )
        else:
            yield f"{scope}, no topic has enough to test."
