import pytest

from search.documents import Document


@pytest.mark.parametrize("abstract", ["", " ", "\n\t"])
def test_heading_of_document_without_text(abstract):
    assert Document("1", "", abstract).heading == "Untitled …"
