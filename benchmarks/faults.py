"""Fault injection: 200 simulated participants, while the server is killed and requests are lost or repeated.

It uses a new SQLite database, or the server in DATABASE_URL. Any arguments are a command that restarts that
database server.
"""

import subprocess
import sys
import time
from functools import partial

from tests.support.faults import (
    assert_stored_exactly_once,
    install_corpus_and_study,
    run_with_fault_injection,
)
from tests.support.installations import create_temporary_installation


def main() -> None:
    with create_temporary_installation() as installation:
        install_corpus_and_study(installation)
        database_faults = {}
        if restart_command := sys.argv[1:]:
            database_faults["database is restarted"] = partial(
                subprocess.run, restart_command, check=True, stdout=subprocess.DEVNULL
            )
        start_time = time.perf_counter()
        participants, fault_counts = run_with_fault_injection(
            installation, participant_count=200, interval_seconds=5, database_faults=database_faults
        )
        print(f"{time.perf_counter() - start_time:.0f} s.", dict(fault_counts))
        assert_stored_exactly_once(participants, installation.export_tables())
    # Each participant also answers the consent form and one question.
    answer_count = sum(
        2 + len(participant.ranks) + len(participant.judgements) for participant in participants
    )
    event_count = sum(len(participant.events) for participant in participants)
    print(f"{answer_count:,} answers and {event_count:,} events are each stored once.")


if __name__ == "__main__":
    main()
