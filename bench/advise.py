#!/usr/bin/env python3
"""Measures `advise` with a model on stores of 10,000 and 1,000,000 jobs, and exits 1 on a miss."""

import argparse
import csv
import io
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from speed import MEGABYTE, run


def prepare(build: Path, folder: str, jobs: int) -> list[str]:
    """Makes a trained store, and returns the command that advises on its most wasteful kind of job."""
    jobfit = [str(build / "bin" / "jobfit"), "--db", f"{folder}/{jobs}.db"]
    with subprocess.Popen([build / "bench" / "make_dump", str(jobs)], stdout=subprocess.PIPE) as dump:
        subprocess.run([*jobfit, "import", "-"], stdin=dump.stdout, capture_output=True, check=True)
    trained = run([*jobfit, "train"])
    print(f"{jobs:>11,} jobs  train  {trained.seconds:7.1f} s  {trained.peak_bytes / MEGABYTE:5.0f} MB")
    listing = [*jobfit, "jobs", "--csv", "--sort", "waste", "--limit", "1"]
    job = next(csv.DictReader(io.StringIO(subprocess.check_output(listing, text=True))))
    command = [
        *jobfit, "advise", "--json", "--user", job["user"], "--job-name", job["name"], "-c", job["cpus"],
        f"--mem={int(job['mem_request_bytes']) >> 20}M", f"--time={int(job['time_limit_s']) // 60}",
        "--wrap", "true",
    ]
    if '"model_version": 1' not in subprocess.check_output(command, text=True):
        sys.exit("the advice did not come from a model")
    return command


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, nargs="?", default=Path("build/release"), help="a release build")
    build = parser.parse_args().build
    with tempfile.TemporaryDirectory(prefix="jobfit-bench-") as folder:
        commands = [prepare(build, folder, jobs) for jobs in (10_000, 1_000_000)]
        rounds = [[run(command) for command in commands] for _ in range(100)]
    small, large = (statistics.median(costs[place].seconds for costs in rounds) for place in (0, 1))
    peak = max(costs[1].peak_bytes for costs in rounds) / MEGABYTE
    print(f"advise: {small * 1000:.1f} ms and {large * 1000:.1f} ms")
    print(f"ratio {large / small:.2f} (at most 1.5), peak memory {peak:.0f} MB (under 100)")
    return 0 if large <= 1.5 * small and peak < 100 else 1


if __name__ == "__main__":
    sys.exit(main())
