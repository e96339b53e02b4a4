#!/usr/bin/env python3
"""Learns from one raw Nextflow trace, and replays another against what `emit nextflow` wrote."""

import argparse
import csv
import gzip
import re
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

GIGABYTE_HOUR = 2**30 * 3600
UNITS = {"cpus": 1, "memory": 2**20, "time": 60}
# Nextflow has Slurm signal a task 30 s before its limit, and Slurm may be a minute early.
WARNING_S = 90

Sizes = dict[str, float]


@dataclass
class Task:
    process: str
    own: Sizes
    peak: float
    seconds: float
    cpu_seconds: float


@dataclass
class Score:
    memory_kills: int = 0
    time_kills: int = 0
    never_complete: int = 0
    memory_seconds: float = 0
    cpu_seconds: float = 0
    limit_seconds: float = 0


def tasks_in(path: Path) -> list[Task]:
    """The tasks that completed. It reads the file itself, so as not to share jobfit's mistakes."""
    data = path.read_bytes()
    lines = (gzip.decompress(data) if path.suffix == ".gz" else data).decode().splitlines()
    rows = csv.DictReader(lines, delimiter="\t" if "\t" in lines[0] else ",")
    return [
        Task(row["process"],
             {"cpus": int(row["cpus"]), "memory": int(row["memory"]), "time": int(row["time"]) / 1000},
             int(row["peak_rss"]),
             max(int(row["realtime"]), int(row["complete"]) - int(row["start"])) / 1000,
             float(row["%cpu"]) / 100 * int(row["realtime"]) / 1000)
        for row in rows if row["status"] == "COMPLETED"]


def attempts_in(config: str) -> dict[str, list[Sizes]]:
    """For each selector, what each attempt overrides."""
    selectors: dict[str, list[Sizes]] = {}
    for pattern, block in re.findall(r"^    withName: '(.*)' \{\n((?: {8}.*\n)*)", config, re.M):
        steps = {name: [int(value.split(".")[0]) * UNITS[name] for value in values.split(", ")]
                 for name, values in re.findall(r"(cpus|memory|time) = \{ \[(.*?)\]", block)}
        retries = int(re.findall(r"maxRetries = (\d+)", block)[0])
        selectors[pattern.replace("\\\\", "\\")] = [
            {name: values[min(attempt, len(values) - 1)] for name, values in steps.items()}
            for attempt in range(retries + 1)]
    return selectors


def replay(tasks: list[Task], selectors: dict[str, list[Sizes]]) -> Score:
    """A task that is killed for memory is charged its whole run. On fewer CPUs, it is taken to have
    worked in bursts on all that it had, which then queue."""
    score = Score()
    for task in tasks:
        matching = [each for pattern, each in selectors.items() if re.fullmatch(pattern, task.process)]
        for number, overrides in enumerate(matching[-1] if matching else [{}]):
            sizes = task.own | overrides
            needs = task.seconds + task.cpu_seconds * max(1 / sizes["cpus"] - 1 / task.own["cpus"], 0)
            ran = min(needs, sizes["time"])
            score.memory_seconds += sizes["memory"] * ran
            score.cpu_seconds += sizes["cpus"] * ran
            score.limit_seconds += sizes["time"]
            too_large, too_long = task.peak > sizes["memory"], needs > sizes["time"] - WARNING_S
            if not too_large and not too_long:
                break
            score.memory_kills += number == 0 and too_large
            score.time_kills += number == 0 and too_long
        else:
            score.never_complete += 1
    return score


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("first", type=Path, help="the trace to learn from")
    parser.add_argument("second", type=Path, help="the trace to replay")
    parser.add_argument("--build", type=Path, default=Path("build/release"))
    parser.add_argument("--risk", default="0.02")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        jobfit = [arguments.build / "bin" / "jobfit", "--db", f"{folder}/tasks.db"]
        subprocess.run([*jobfit, "import", "--strict", arguments.first], check=True, stdout=sys.stderr)
        emit = [*jobfit, "emit", "nextflow", "--risk", arguments.risk]
        config = subprocess.check_output(emit, text=True)
    selectors = attempts_in(config)
    tasks = tasks_in(arguments.second)
    own, emitted = replay(tasks, {}), replay(tasks, selectors)
    print(f"{len(tasks):,} tasks of {len({task.process for task in tasks})} processes, "
          f"{len(selectors)} of which are sized; peaks times run times are "
          f"{sum(task.peak * task.seconds for task in tasks) / GIGABYTE_HOUR:,.0f} GB-hours")
    print("The pipeline's own requests are held to as Slurm would, with no retry.")
    print(f"{'':38}{'own':>10}{'emitted':>10}")
    for label, field, unit in [
            ("Killed for memory at the first attempt", "memory_kills", 1),
            ("Killed for time at the first attempt", "time_kills", 1),
            ("Never complete", "never_complete", 1),
            ("Allocated memory, GB-hours", "memory_seconds", GIGABYTE_HOUR),
            ("Allocated CPUs, core-hours", "cpu_seconds", 3600),
            ("Time limits, hours", "limit_seconds", 3600)]:
        before, after = getattr(own, field) / unit, getattr(emitted, field) / unit
        change = f"{after / before - 1:+8.0%}" if unit > 1 else ""
        print(f"{label:38}{before:10,.0f}{after:10,.0f}{change}")
    return int(emitted.never_complete > own.never_complete or emitted.memory_seconds >= own.memory_seconds)


if __name__ == "__main__":
    sys.exit(main())
