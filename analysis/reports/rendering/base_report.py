"""The base class of the study report and the reports of offline experiments."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any

from analysis.reports.rendering.blocks import KeyResult, ReportFigure, ReportSection, ReportTable
from analysis.reports.rendering.files import write_blocks
from analysis.reports.rendering.html import render_template
from clusterstudy.common.errors import InputError

SOFTWARE_VERSION = version("clusterstudy")


@dataclass(kw_only=True, eq=False, repr=False)
class BaseReport:
    """Findings, tables, figures and a methods section, which can be rendered in several formats."""

    title: str
    summary: str
    findings: list[str]
    notes: list[str]
    sections: list[ReportSection]
    methods: list[str]
    """The paragraphs of the methods section."""
    seed: int
    data_hash: str
    key_results: list[KeyResult] = field(default_factory=list)
    """The page shows these in place of the first `findings`, which are their text forms."""
    is_collapsed: bool = False
    """Whether the page opens with its sections closed."""
    warning: str = ""
    watermark: str = ""
    """A one-word form of `warning`, added to every figure and every CSV row."""
    software: str = SOFTWARE_VERSION

    def __post_init__(self) -> None:
        self.sections = [section for section in self.sections if section.blocks]
        for section in self.sections:
            section.blocks = [
                replace(block, watermark=self.watermark) if isinstance(block, ReportFigure) else block
                for block in section.blocks
            ]
        self.key_results = [
            replace(result, figure=result.figure and replace(result.figure, watermark=self.watermark))
            for result in self.key_results
        ]
        self.blocks: dict[str, ReportTable | ReportFigure] = {
            **{result.figure.name: result.figure for result in self.key_results if result.figure},
            **{block.name: block for section in self.sections for block in section.blocks},
        }

    def table(self, name: str) -> list[dict[str, object]]:
        """Return the rows of a table, unformatted.

        Parameters
        ----------
        name : str
            The table's name, which is also the stem of its CSV file.

        Returns
        -------
        list of dict
            One record per row, keyed by CSV column. Empty if the report has no such table.
        """
        block = self.blocks.get(name)
        return list(block.iter_records()) if isinstance(block, ReportTable) else []

    def to_json(self) -> dict[str, Any]:
        """Serialise the report.

        Returns
        -------
        dict
            What `--json` prints. Listings, which grow with the data, are omitted from "tables".
        """
        return {
            "findings": self.findings,
            "notes": self.notes,
            "methods": self.methods,
            "seed": self.seed,
            "software": self.software,
            "data_hash": self.data_hash,
            "tables": {
                name: self.table(name)
                for name, block in self.blocks.items()
                if isinstance(block, ReportTable) and not block.is_listing
            },
        }

    @cached_property
    def html_body(self) -> str:
        return render_template("body.html", report=self)

    def to_html(self) -> str:
        """Render the report as HTML.

        Returns
        -------
        str
            A self-contained page, with its styles and figures embedded.
        """
        return render_template("page.html", report=self)

    def write_files(self, folder: Path | str) -> None:
        """Write each table as CSV and LaTeX, and each figure as SVG and PDF.

        Parameters
        ----------
        folder : Path or str
            The output directory. It is created if it does not exist.

        Raises
        ------
        InputError
            If `folder` exists and is not an empty directory.
        """
        output_directory = Path(folder)
        require_empty_directory(output_directory)
        output_directory.mkdir(parents=True, exist_ok=True)
        write_blocks(self.blocks.values(), output_directory, self.warning, self.watermark)


def require_empty_directory(directory: Path) -> None:
    # File names collide with those of an export, and the researcher may have added codes to free_text.csv.
    if directory.exists() and (not directory.is_dir() or any(directory.iterdir())):
        raise InputError(
            f"The output directory must be new or empty, so that no file is overwritten, got {directory}."
        )
