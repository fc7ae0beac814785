"""The installed SciPy's docstrings as a collection: one document for each public function and class."""

import importlib
import inspect
import re
import warnings
from collections import Counter
from collections.abc import Iterator

import scipy

from search.documents import Document

COLLECTION_DESCRIPTION = (
    "You will be searching the reference manual of SciPy, a library for scientific computing. It covers "
    "statistics, signal and image processing, linear algebra, optimisation, interpolation and more."
)
SUGGESTED_QUERIES = (
    "test whether two samples come from the same distribution",
    "design a digital filter to remove noise from a signal",
    "solve a large sparse system of linear equations",
    "fit a smooth curve through data points",
)

_MODULES = (
    "cluster.hierarchy cluster.vq constants differentiate fft integrate interpolate io linalg ndimage "
    "optimize signal signal.windows sparse sparse.csgraph sparse.linalg spatial spatial.distance "
    "spatial.transform special stats stats.contingency stats.mstats stats.qmc stats.sampling"
)
_PROSE_SECTIONS = ("", "Notes")
# Generated boilerplate, such as the text that all distributions share, would dominate the clusters.
_MAX_PARAGRAPH_FREQUENCY = 5
_MAX_ABSTRACT_WORDS = 220  # The length of a typical abstract.
_HEADING_PATTERN = re.compile(r"^(\w[\w ]*)\n-{3,}$", re.MULTILINE)


def iter_scipy_documents() -> Iterator[Document]:
    members = [(module, name, _extract_paragraphs(text)) for module, name, text in _iter_docstrings()]
    paragraph_frequency = Counter(
        _remove_member_name(paragraph, name)
        for _, name, paragraphs in members
        for paragraph in set(paragraphs[1:])
    )
    for module, name, paragraphs in members:
        abstract = ""
        for paragraph in paragraphs[1:]:
            is_boilerplate = (
                paragraph_frequency[_remove_member_name(paragraph, name)] > _MAX_PARAGRAPH_FREQUENCY
            )
            if not is_boilerplate and len(abstract.split()) < _MAX_ABSTRACT_WORDS:
                # A paragraph without a final full stop introduces a formula, which is omitted.
                abstract += f"\n\n{paragraph}" if paragraph.endswith(".") else f"\n\n{paragraph} …"
        if not abstract:
            continue  # A summary line alone is too short for a relevance judgement.
        title, _, rest = paragraphs[0].partition(". ")
        yield Document(
            id=f"scipy.{module}.{name}",
            title=f"{title.rstrip('.')} ({name})",
            abstract=(rest + abstract).strip(),
            authors=["The SciPy community"],
            source=f"SciPy {scipy.__version__} reference, scipy.{module}",
            url=f"https://docs.scipy.org/doc/scipy/reference/generated/scipy.{module}.{name}.html",
        )


def _iter_docstrings() -> Iterator[tuple[str, str, str]]:
    seen = set()
    for module_name in _MODULES.split():
        module = importlib.import_module(f"scipy.{module_name}")
        for name in sorted(module.__all__):
            with warnings.catch_warnings(action="ignore"):
                member = getattr(module, name)
            text = inspect.cleandoc(member.__doc__ or "") if callable(member) else ""
            if text and text not in seen:
                seen.add(text)
                yield module_name, name, text


def _extract_paragraphs(docstring: str) -> list[str]:
    """Return the running text, without signatures, formulas, code or markup."""
    parts = ["", *_HEADING_PATTERN.split(docstring)]
    blocks = [
        block
        for heading, body in zip(parts[::2], parts[1::2], strict=True)
        if heading in _PROSE_SECTIONS
        for block in re.split(r"\n\s*\n", body.strip("\n"))
    ]
    prose = [
        block
        for block in blocks
        if re.match(r"[A-Z`]", block) and not re.search(r">>>|===|\n\s*\.\. ", block)
    ]
    cleaned = [_strip_markup(block) for block in prose if not re.match(r"[\w.]+\(", block)]
    return [text for text in cleaned if "\\" not in text]


def _strip_markup(markup: str) -> str:
    text = re.sub(r":[\w:]+:(?=`)|\s*\[\w+\]_", "", " ".join(markup.split()))
    text = re.sub(
        r"\\(alpha|beta|gamma|delta|theta|kappa|lambda|mu|nu|pi|rho|sigma|tau|phi|chi|omega)\b", r"\1", text
    )
    return re.sub(r"\s*<https?:[^>]*>`_*|`+~?|\*+(?=[A-Za-z]{3})|(?<=[A-Za-z]{3})\*+", "", text).rstrip(":")


def _remove_member_name(paragraph: str, name: str) -> str:
    return re.sub(rf"\b{re.escape(name)}\b", "", paragraph)
