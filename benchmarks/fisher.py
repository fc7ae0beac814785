"""Speed and accuracy of Fisher's exact test on every contingency table of Kural (1999)."""

import json
import time

from analysis import fisher_exact
from benchmarks.harness import get_public_data_path


def main() -> None:
    thesis = json.loads(get_public_data_path("kural-tables.json").read_text())
    tables = thesis["fisher"] + thesis["fisher_other"]
    start_time = time.perf_counter()
    relative_errors = [abs(fisher_exact(table["counts"]).pvalue / table["exact_p"] - 1) for table in tables]
    seconds = time.perf_counter() - start_time
    print(f"{len(tables)} tables, {seconds:.2f} s; worst relative error {max(relative_errors):.0e}")


if __name__ == "__main__":
    main()
