"""Time and peak memory of the analysis report, for 100 to 10,000 sessions."""

import csv
import shutil
import time
from pathlib import Path

from benchmarks.harness import measure_peak_memory_mb, set_up_temporary_installation
from benchmarks.replication import simulate_kural_study

SESSION_COUNTS = (100, 1_000, 10_000)
_ID_COLUMNS = {"session", "participant", "search"}
_ID_STRIDE = 10**7  # Must exceed every id in the original export.


def write_enlarged_export(source_directory: Path, output_directory: Path, session_count: int) -> None:
    """Repeat an export's sessions under new ids. The tables that the analysis does not read are omitted."""
    shutil.copytree(
        source_directory, output_directory, ignore=shutil.ignore_patterns("events.csv", "wide.csv")
    )
    with (source_directory / "searches.csv").open(encoding="utf-8", newline="") as stream:
        session_by_search = {row["search"]: row["session"] for row in csv.DictReader(stream)}
    session_indices = {
        session: index for index, session in enumerate(dict.fromkeys(session_by_search.values()))
    }
    for path in output_directory.glob("*.csv"):
        with path.open(encoding="utf-8", newline="") as stream:
            reader = csv.DictReader(stream)
            rows = list(reader)
            columns = reader.fieldnames
        id_columns = _ID_COLUMNS.intersection(columns)
        if not id_columns:
            continue
        with path.open("w", encoding="utf-8", newline="") as stream:
            writer = csv.DictWriter(stream, columns)
            writer.writeheader()
            for offset in range(0, session_count, len(session_indices)):
                for row in rows:
                    session = row.get("session") or session_by_search[row["search"]]
                    if offset + session_indices[session] < session_count:
                        new_ids = {column: int(row[column]) + offset * _ID_STRIDE for column in id_columns}
                        writer.writerow(row | new_ids)


def main() -> None:
    home = set_up_temporary_installation()
    from study.export.package import export_study
    from study.export.scope import ExportScope

    export_study(ExportScope(simulate_kural_study("cisi"), simulated=True), home / "original")
    for session_count in SESSION_COUNTS:
        directory = home / str(session_count)
        write_enlarged_export(home / "original", directory, session_count)
        for name, options in (("report", []), ("report and files", ["--files", str(directory / "files")])):
            start_time = time.perf_counter()
            megabytes = measure_peak_memory_mb(
                "analyse", str(directory), "--report", str(directory / "report.html"), *options
            )
            seconds = time.perf_counter() - start_time
            print(f"{session_count:,} sessions, {name}: {seconds:.1f} s, {megabytes:.0f} MB", flush=True)


if __name__ == "__main__":
    main()
