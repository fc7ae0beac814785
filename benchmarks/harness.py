"""A temporary installation for benchmarks, and the measurement of latency and peak memory."""

import atexit
import os
import platform
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from itertools import batched
from pathlib import Path

import django
from django.core.management import call_command

_INTERLEAVE_BATCH_SIZE = 20

# On Linux a child inherits its parent's peak RSS, so a small intermediate process starts the command.
_PEAK_MEMORY_SCRIPT = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True, capture_output=True);"
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


def set_up_temporary_installation() -> Path:
    """Start Django on a new SQLite database. Call this before importing from `study`."""
    home = tempfile.mkdtemp(prefix="clusterstudy-benchmark-")
    atexit.register(shutil.rmtree, home, ignore_errors=True)
    os.environ.update(CLUSTERSTUDY_HOME=home, DATABASE_URL="", DJANGO_SETTINGS_MODULE="clusterstudy.settings")
    django.setup()
    call_command("migrate", verbosity=0)
    print(f"{platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}")
    return Path(home)


def get_public_data_path(name: str) -> Path:
    path = Path(os.environ.get("CLUSTERSTUDY_TEST_DATA", "")) / name
    if not path.exists():
        sys.exit(f"{path} does not exist. CLUSTERSTUDY_TEST_DATA must be a directory that contains {name}.")
    return path


def measure_median_latency_ms(
    tasks: Mapping[str, Callable[[str], object]], queries: Sequence[str]
) -> dict[str, float]:
    """Run every task once per query, in interleaved batches so that background load affects all equally."""
    latencies: dict[str, list[float]] = {name: [] for name in tasks}
    for batch in batched(queries, _INTERLEAVE_BATCH_SIZE, strict=False):
        for name, run_task in tasks.items():
            for query in batch:
                start_time = time.perf_counter()
                run_task(query)
                latencies[name].append(1000 * (time.perf_counter() - start_time))
    return {name: statistics.median(values) for name, values in latencies.items()}


def measure_peak_memory_mb(*arguments: str) -> float:
    """Run a management command in a subprocess, and return its peak RSS."""
    command = [sys.executable, "-c", _PEAK_MEMORY_SCRIPT, sys.executable, "manage.py", *arguments]
    kilobytes = int(subprocess.check_output(command))
    return kilobytes / 1024
