"""Statistics, figures and reports from exported tables. This package never reads the database."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from analysis.evaluation.corpus import ambient
    from analysis.reports.evaluation_report import evaluate
    from analysis.reports.facets_report import facet_experiments
    from analysis.reports.study_report import Report, analyse
    from analysis.simulation.behaviour import Behaviour
    from analysis.simulation.power import power_curve
    from analysis.stats.fisher import fisher_exact

__all__ = [
    "Behaviour",
    "Report",
    "ambient",
    "analyse",
    "evaluate",
    "facet_experiments",
    "fisher_exact",
    "power_curve",
]

_MODULE_BY_EXPORT = {
    "Behaviour": "simulation.behaviour",
    "Report": "reports.study_report",
    "ambient": "evaluation.corpus",
    "analyse": "reports.study_report",
    "evaluate": "reports.evaluation_report",
    "facet_experiments": "reports.facets_report",
    "fisher_exact": "stats.fisher",
    "power_curve": "simulation.power",
}


def __getattr__(name: str) -> object:
    """Import lazily, so that loading a study document, which imports `analysis.plan`, does not load SciPy."""
    if name not in _MODULE_BY_EXPORT:
        raise AttributeError(name)
    return getattr(import_module(f"analysis.{_MODULE_BY_EXPORT[name]}"), name)
