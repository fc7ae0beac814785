"""Collection file formats. To add one, subclass `DocumentReader` in this package and list it in READERS."""

from search.files.input_file import InputFile
from search.formats.base import DocumentReader, ReaderOptions
from search.formats.bibtex import BibTexReader
from search.formats.json_files import JsonLinesReader, JsonReader
from search.formats.smart import SmartReader
from search.formats.tables import DelimitedReader, WorkbookReader
from search.formats.tagged import MedlineReader, RisReader, WebOfScienceReader
from search.formats.trec import TrecReader

# The first reader that accepts a file is used, so the most distinctive formats come first.
READERS: tuple[type[DocumentReader], ...] = (
    WorkbookReader,
    JsonLinesReader,
    JsonReader,
    TrecReader,
    SmartReader,
    MedlineReader,
    RisReader,
    WebOfScienceReader,
    BibTexReader,
    DelimitedReader,
)


def detect_reader(file: InputFile, options: ReaderOptions) -> DocumentReader | None:
    """Detect the format from the content, since many of these formats share the extension .txt."""
    for reader_class in READERS:
        reader = reader_class(file, options)
        if reader.can_read():
            return reader
    return None
