"""Kural's study with simulated participants, on CISI (Fox, 1983) and Cranfield (Cleverdon, 1967)."""

from benchmarks.harness import get_public_data_path, set_up_temporary_installation

FILES_BY_COLLECTION = {
    "cisi": ("cisi/CISI.ALL", "cisi/CISI.QRY", "cisi/CISI.REL"),
    "cranfield": ("cranfield/cran.all.1400", "cranfield/cran.qry", "cranfield/cranqrel"),
}
PARTICIPANT_COUNT = 55


def import_with_topics(name: str) -> None:
    from search.files.input_file import InputFile
    from search.reading import read_documents
    from search.text import TextSettings
    from study.collections.importer import import_collection
    from study.services.topics import import_topics

    documents_path, topics_path, qrels_path = map(get_public_data_path, FILES_BY_COLLECTION[name])
    import_collection(name, read_documents([documents_path]), TextSettings())
    import_topics(name, None, InputFile(topics_path), InputFile(qrels_path))


def simulate_kural_study(name: str):
    """Import the collection `name`, and return a study on it with simulated sessions."""
    from analysis import Behaviour
    from study.simulation.runner import simulate_participants
    from tests.support.studies import LIST_LAYOUT_REPLACEMENT, create_kural_study

    import_with_topics(name)
    study = create_kural_study(LIST_LAYOUT_REPLACEMENT, slug=name, collection=name).study
    simulate_participants(study, PARTICIPANT_COUNT, Behaviour(dropout=0))
    return study


def main() -> None:
    set_up_temporary_installation()
    from study.services.exports import analyse_study

    reports = (analyse_study(simulate_kural_study(name), simulated=True) for name in FILES_BY_COLLECTION)
    tables = [report.blocks["thesis"].rows for report in reports]
    for rows in zip(*tables, strict=True):
        first_row = rows[0]
        cells = (f"{row['W/T/L'].text} | {row['a − b'].text} ({row['By chance'].text})" for row in rows)
        print(
            f"| {first_row['Comparison']} | {first_row['Order']} | {first_row['Kural: W/T/L'].text} | "
            f"{' | '.join(cells)} |"
        )


if __name__ == "__main__":
    main()
