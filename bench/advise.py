#!/usr/bin/env python3
"""Measures `advise` with a model on stores of 10,000 and 1,000,000 jobs, and exits 1 on a miss."""

import csv
import io
import statistics
import sys
import tempfile
from pathlib import Path

from harness import MEGABYTE, Store, cost_of, judge, output, parser_for


def prepare(store: Store, jobs: int) -> list[str]:
    """Fills and trains the store, and returns the words that advise on its most wasteful kind of job."""
    store.fill(jobs)
    trained = cost_of(store.command("train"))
    print(f"{jobs:>11,} jobs  train  {trained.seconds:7.1f} s  {trained.peak_bytes / MEGABYTE:5.0f} MB")
    listing = output(*store.command("jobs", "--csv", "--sort", "waste", "--limit", "1"))
    job = next(csv.DictReader(io.StringIO(listing)))
    words = [
        "advise", "--json", "--user", job["user"], "--job-name", job["name"], "-c", job["cpus"],
        f"--mem={int(job['mem_request_bytes']) >> 20}M", f"--time={int(job['time_limit_s']) // 60}",
        "--wrap", "true",
    ]
    if '"model_version": 1' not in output(*store.command(*words)):
        sys.exit("the advice did not come from a model")
    return words


def main() -> int:
    parser = parser_for(__doc__)
    parser.add_argument("--jobs", type=int, default=1_000_000, help="in the larger store")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="jobfit-bench-") as folder:
        commands = []
        for name, jobs in [("small.db", 10_000), ("large.db", options.jobs)]:
            store = Store(options.build, Path(folder, name))
            commands.append(store.command(*prepare(store, jobs)))
        rounds = [[cost_of(command) for command in commands] for _ in range(100)]
    small, large = (statistics.median(costs[place].seconds for costs in rounds) for place in (0, 1))
    print(f"advise: {small * 1000:.1f} ms and {large * 1000:.1f} ms")
    return judge([("the larger store / the smaller", large / small, 1.5),
                  ("peak memory, MB", max(costs[1].peak_bytes for costs in rounds) / MEGABYTE, 100)])


if __name__ == "__main__":
    sys.exit(main())
