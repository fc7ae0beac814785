"""A small synthetic collection. The query "library" matches 120 documents, in four distinct subjects."""

import random

from search.documents import Document

WORDS_BY_SUBJECT = {
    "catalogue": "shelf index card classification heading record barcode spine label accession",
    "archive": "manuscript parchment vault conservation humidity provenance ledger deed seal folio",
    "software": "compiler module package linker runtime binary header symbol dependency loader",
    "genome": "sequence clone vector primer plasmid fragment enzyme marker allele probe",
}


def generate_corpus():
    rng = random.Random(1999)
    documents = []
    for number in range(120):
        subject = list(WORDS_BY_SUBJECT)[number % 4]
        words = rng.sample(WORDS_BY_SUBJECT[subject].split(), 6)
        documents.append(
            Document(
                id=f"doc-{1000 + number}",
                title=f"The {words[0]} of the {subject}, volume {rng.randrange(10**6)}",
                abstract=f"A {'library ' * rng.randint(1, 4)}with {', '.join(words[rng.randint(0, 1) :])}.",
                authors=[f"{subject.title()} Group", "Test Press"],
                year=1990 + number % 30,
                source=f"{subject.title()} Bulletin",
            )
        )
    documents += [Document(f"same-{number}", "Walrus", "Walrus tusk.") for number in range(12)]
    documents += [Document(f"rare-{number}", "Zeppelin", f"Zeppelin {number}.") for number in range(3)]
    return documents


PHRASE_QUERY_DOCUMENTS = [
    Document("adjacent", "Wildlife", "The red fox runs."),
    Document("reversed", "Wildlife", "The fox, red as ever."),
    Document("apart", "Wildlife", "A red and fox coloured coat."),
    Document("across", "Seeing red", "Fox hunting."),
]
