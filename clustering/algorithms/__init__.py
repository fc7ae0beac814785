"""The algorithm registry. To add an algorithm, subclass `Algorithm` in this package and list it here."""

from clustering.algorithms.baselines import Buckshot, Fractionation, GroupAverage, KMeans, Random, SinglePass
from clustering.algorithms.c3m import C3M
from clustering.algorithms.frequent_sets import FrequentSets
from clustering.algorithms.given import Given
from clustering.algorithms.stc import STC
from clustering.algorithms.topics import Semantic, Topics
from clustering.base import Algorithm

ALGORITHMS: dict[str, type[Algorithm]] = {
    "c3m": C3M,
    "stc": STC,
    "frequent-sets": FrequentSets,
    "kmeans": KMeans,
    "buckshot": Buckshot,
    "fractionation": Fractionation,
    "group-average": GroupAverage,
    "single-pass": SinglePass,
    "random": Random,
    "topics": Topics,
    "semantic": Semantic,
    "given": Given,
}
