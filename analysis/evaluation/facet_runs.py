"""The three facet experiments of Kural (1999), run on one topic."""

from itertools import product, starmap
from typing import NamedTuple

from analysis.evaluation import facets
from analysis.evaluation.corpus import Corpus
from search.topics import Topic


class TuningParameters(NamedTuple):
    """The parameters that Kural (1999) tuned."""

    best_passages: bool
    seed_check: str
    picker: str
    max_percent: int


_TUNING_GRID = list(starmap(TuningParameters, product((False, True), ("NC", "C"), ("TO", "TN"), (50, 60))))
_FINAL_TUNING_PARAMETERS = TuningParameters(best_passages=True, **facets.FINAL_C3M_PARAMETERS)
_FISHER_TESTED_PARAMETERS = (
    TuningParameters(best_passages=False, seed_check="NC", picker="TO", max_percent=60),
    TuningParameters(best_passages=True, seed_check="NC", picker="TO", max_percent=60),
    TuningParameters(best_passages=True, seed_check="C", picker="TO", max_percent=60),
    _FINAL_TUNING_PARAMETERS,
)


class FacetRun:
    """The results of TREC-REL, TREC-USER and TREC-EXP for one topic."""

    def __init__(self, corpus: Corpus, topic: Topic, seed: int) -> None:
        self.topic = topic

        # TREC-REL: cluster all relevant documents, at each point of the tuning grid.
        relevant_ids, self.relevant_ranks = facets.rank_relevant_documents(corpus, topic)
        passage_results = corpus.load_results(topic.query, relevant_ids)
        self.has_passages = any(passage_results.passages)
        full_text_results = passage_results
        if self.has_passages:
            full_text_results = corpus.load_results(topic.query, relevant_ids, best_passages=False)
        self.tuning_clusterings: dict[TuningParameters, facets.TopicClustering] = {}
        for parameters in _TUNING_GRID:
            c3m_parameters = parameters._asdict()
            del c3m_parameters["best_passages"]
            results = passage_results if parameters.best_passages else full_text_results
            self.tuning_clusterings[parameters] = facets.cluster_relevant(topic, results, c3m_parameters)
        self.tuning_fisher_results = {
            parameters: self.tuning_clusterings[parameters].contingency_table.run_fisher_test(seed)
            for parameters in _FISHER_TESTED_PARAMETERS
        }
        self.relevant_clustering = self.tuning_clusterings[_FINAL_TUNING_PARAMETERS]

        # TREC-USER: cluster the top results, and assign the unretrieved relevant documents to those clusters.
        self.retrieved_clustering = facets.cluster_retrieved(corpus, topic)
        assigned_ids, self.unassigned_count = facets.assign_unretrieved_documents(
            corpus, self.retrieved_clustering
        )
        self.contingency_tables = {
            "Relevant": self.relevant_clustering.contingency_table,
            "Retrieved": self.retrieved_clustering.contingency_table,
            "Unretrieved": facets.build_contingency_table(topic, assigned_ids),
        }
        self.fisher_results = {
            name: table.run_fisher_test(seed) for name, table in self.contingency_tables.items()
        }

        # TREC-EXP: expand the query from each cluster. The initial ranking is deep enough to fill the last
        # rank band after a cluster's members are removed from it.
        depth = facets.EXPANSION_BAND_CUTOFFS[-1] + facets.RETRIEVED_RESULT_COUNT
        self.initial_ranking = corpus.search(topic.query, depth)
        self.expanded_rankings = [
            facets.search_with_expanded_query(corpus, self.retrieved_clustering.results, cluster.members)
            for cluster in self.retrieved_clustering.clusters
        ]
