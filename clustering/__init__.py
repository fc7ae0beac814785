"""Term selection, clustering algorithms and the representations that participants see."""

from clustering.algorithms import ALGORITHMS
from clustering.base import Algorithm
from clustering.clusters import Cluster, Clustering, Term
from clustering.features.centrality import clustering_potential
from clustering.incremental import Incremental
from clustering.plugins import load_plugins
from clustering.representations import REPRESENTATIONS, Display, Summary
from clustering.results import Results
from clustering.serialisation import cluster_and_describe

__all__ = [
    "ALGORITHMS",
    "REPRESENTATIONS",
    "Algorithm",
    "Cluster",
    "Clustering",
    "Display",
    "Incremental",
    "Results",
    "Summary",
    "Term",
    "cluster_and_describe",
    "clustering_potential",
]

# Plugins are loaded last, because they import the names above.
load_plugins("clusterstudy.algorithms", ALGORITHMS, lambda plugin: issubclass(plugin, Algorithm))
load_plugins("clusterstudy.representations", REPRESENTATIONS, callable)
