"""The methods section, generated from the frozen study document and the analyses that were run."""

from analysis.reports.sections.procedure import describe_algorithm_parameters, describe_procedure
from analysis.reports.sections.statistical_methods import describe_statistics
from analysis.results import AnalysisResults


def build_methods_paragraphs(analysis: AnalysisResults) -> list[str]:
    """Describe the procedure, the statistics and the algorithm parameters of the latest analysed version."""
    statistics = " ".join(describe_statistics(analysis))
    if not analysis.sample.used_versions:
        return [statistics]
    version = analysis.sample.used_versions[-1]
    paragraphs = [" ".join(describe_procedure(analysis.sample, version)), statistics]
    if parameters := " ".join(dict.fromkeys(describe_algorithm_parameters(version))):
        paragraphs.append(parameters)
    return paragraphs
