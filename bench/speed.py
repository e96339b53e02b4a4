#!/usr/bin/env python3
"""Measures import and report against `sqlite3 .import`, and exits 1 if a target is missed.

The targets are ratios within one run, so they mean the same on any machine that is otherwise idle.
"""

import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from harness import MEGABYTE, Cost, cost_of, judge, parser_for

# Ten times the jobs may take this much more than ten times as long, for noise between runs.
GROWTH_TOLERANCE = 1.1


def measure(build: Path, jobs: int, repeats: int, with_baseline: bool) -> dict[str, Cost]:
    """The median time and the highest peak of each command, each repeat on new databases."""
    jobfit = str(build / "bin" / "jobfit")
    costs: dict[str, list[Cost]] = {}
    with tempfile.TemporaryDirectory(prefix="jobfit-bench-") as folder:
        dump = Path(folder, "sacct.txt")
        with dump.open("wb") as out:
            subprocess.run([build / "bench" / "make_dump", str(jobs)], stdout=out, check=True)
            os.fsync(out.fileno())
        for _ in range(repeats):
            with tempfile.TemporaryDirectory(dir=folder) as stores:
                commands = {
                    "import": [jobfit, "--db", f"{stores}/jobs.db", "import", "--strict", str(dump)],
                    "report": [jobfit, "--db", f"{stores}/jobs.db", "report"],
                }
                if with_baseline:
                    commands["sqlite3"] = ["sqlite3", f"{stores}/bare.db", f'.import "{dump}" bare']
                for name, command in commands.items():
                    costs.setdefault(name, []).append(cost_of(command))
    typical = {
        name: Cost(statistics.median(c.seconds for c in runs), max(c.peak_bytes for c in runs))
        for name, runs in costs.items()
    }
    for name, cost in typical.items():
        print(f"{jobs:>11,} jobs  {name:8} {cost.seconds:7.3f} s {cost.peak_bytes / MEGABYTE:5.0f} MB")
    return typical


def main() -> int:
    parser = parser_for(__doc__)
    parser.add_argument("--jobs", type=int, default=1_000_000)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()

    small = measure(options.build, options.jobs // 10, options.repeats, with_baseline=False)
    large = measure(options.build, options.jobs, options.repeats, with_baseline=True)
    targets = [
        ("import / sqlite3 .import", large["import"].seconds / large["sqlite3"].seconds, 1.0),
        ("import's peak memory, MB", large["import"].peak_bytes / MEGABYTE, 300.0),
        ("report / import", large["report"].seconds / large["import"].seconds, 0.1),
    ]
    for name in small:
        growth = large[name].seconds / small[name].seconds
        targets.append((f"{name}, ten times the jobs", growth, 10 * GROWTH_TOLERANCE))
    print()
    return judge(targets)


if __name__ == "__main__":
    sys.exit(main())
