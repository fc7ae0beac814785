import tracemalloc

import pytest

from benchmarks.large_study import measure_page_costs
from study.export.package import export_study
from study.export.scope import ExportScope
from study.models import Event
from tests.support.participant_client import ParticipantClient
from tests.support.researchers import create_console_client
from tests.support.session_copies import insert_session_copies
from tests.support.studies import export_tables

pytestmark = pytest.mark.slow


def count_queries_by_page(console):
    return {url: query_count for url, (query_count, _) in measure_page_costs(console, "test").items()}


def measure_export_peak_bytes(study, output_directory):
    tracemalloc.start()
    try:
        export_study(ExportScope(study), output_directory)
        _, peak_bytes = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    return peak_bytes


def test_console_query_counts_are_constant(study):
    ParticipantClient().advance_to("done")
    console = create_console_client()
    count_queries_by_page(console)  # The first request also loads the collection.
    expected = count_queries_by_page(console)

    insert_session_copies(119)

    assert len(export_tables()["judgements"]) == 120 * 24
    assert count_queries_by_page(console) == expected


def test_export_memory_does_not_grow_with_row_count(study, tmp_path):
    ParticipantClient().advance_to("done")
    insert_session_copies(99)
    small_peak_bytes = measure_export_peak_bytes(study.study, tmp_path / "small")
    Event.objects.bulk_create(
        Event(session_id=event.session_id, sequence=event.sequence + offset, type="scroll", data=event.data)
        for event in list(Event.objects.all())
        for offset in (1_000, 2_000, 3_000)
    )

    large_peak_bytes = measure_export_peak_bytes(study.study, tmp_path / "large")

    small_file_bytes = (tmp_path / "small/events.csv").stat().st_size
    large_file_bytes = (tmp_path / "large/events.csv").stat().st_size
    # Buffered rows would occupy more bytes in memory than in the file.
    assert large_peak_bytes - small_peak_bytes < (large_file_bytes - small_file_bytes) / 2
