#!/usr/bin/env python3
"""Scores advice on the recorded runs, with and without reading the job. It exits 1 if a target is missed.

Each job is laid out again, read by `jobfit advise`, and replayed by `jobfit backtest` as one user's
history. A store keeps whole seconds and Slurm grants whole minutes, so each second is replayed as a minute.
"""

import argparse
import csv
import json
import math
import statistics
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from record import HERE, Row, lay_out, pairs as cells_of

SLOWER = 60
START = 1_700_000_000
APART_S = 3600
# A program is known once it has run so often, which is when jobfit starts to advise from its runs.
KNOWN_AFTER = 3
LEAST_SMALLER = 5
RESOURCES = {
    "memory": ("mem_peak_bytes", "mem_request_bytes", "mem_bytes", "mem_p50_bytes"),
    "time": ("elapsed_s", "time_limit_s", "time_s", "time_p50_s"),
}
READ = ("traits", "input_bytes")

# Each job with its advice.
Pairs = list[tuple[Row, Row]]


@dataclass(frozen=True)
class Score:
    error: float
    kills: float
    waste: float


@dataclass(frozen=True)
class Bench:
    jobfit: Path
    scratch: Path

    def run(self, *words: str | Path, folder: Path | None = None) -> str:
        command: list[str | Path] = [self.jobfit, "--db", self.scratch / "empty.db", *words]
        return subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True).stdout

    def job_of(self, row: Row) -> Row:
        with tempfile.TemporaryDirectory(dir=self.scratch) as folder:
            advice = json.loads(self.run("advise", "--json", *lay_out(row, folder), folder=Path(folder)))
        job = {
            "user": "u",
            "name": row["program"],
            "state": "COMPLETED",
            "nodes": 1,
            "cpus": advice["cpus"]["requested"],
            "mem_request_bytes": advice["memory"]["requested_bytes"],
            "time_limit_s": advice["time"]["requested_s"],
            "mem_peak_bytes": row["mem_peak_bytes"],
            "mem_source": "agent",
            "elapsed_s": round(SLOWER * float(row["elapsed_s"])),
            "cpu_time_s": round(SLOWER * float(row["cpu_time_s"])),
            **{key: advice[key] for key in READ},
        }
        return {key: "" if value is None else str(value) for key, value in job.items()}

    def replay(self, history: Sequence[Row], together: Sequence[Row], reads: bool) -> Pairs:
        """The history runs one job at a time, and then the others all start at once."""
        jobs = [*history, *together]
        with (self.scratch / "jobs.csv").open("w", newline="") as file:
            columns = [key for key in ["id", "submit", "start", "end", *jobs[0]] if reads or key not in READ]
            writer = csv.DictWriter(file, columns, extrasaction="ignore")
            writer.writeheader()
            for place, job in enumerate(jobs):
                at = START + APART_S * min(place, len(history))
                end = at + int(job["elapsed_s"])
                writer.writerow({"id": place + 1, "submit": at, "start": at, "end": end, **job})
        self.run("backtest", self.scratch / "jobs.csv", "--advice", self.scratch / "advice.csv")
        with (self.scratch / "advice.csv").open(newline="") as file:
            return [(jobs[int(advice["id"]) - 1], advice) for advice in csv.DictReader(file)]


def in_time_order(bench: Bench, jobs: list[Row], reads: bool, after: int) -> Pairs:
    seen: Counter[str] = Counter()
    pairs = []
    for job, advice in bench.replay(jobs, [], reads):
        if seen[job["name"]] >= after:
            pairs.append((job, advice))
        seen[job["name"]] += 1
    return pairs


def twice_the_largest(bench: Bench, jobs: list[Row], sizes: list[int], reads: bool) -> Pairs:
    pairs = []
    for job, size in zip(jobs, sizes):
        smaller = [
            other for other, its in zip(jobs, sizes) if other["name"] == job["name"] and 0 < 2 * its <= size
        ]
        if len(smaller) >= LEAST_SMALLER:
            pairs.append(bench.replay(smaller, [job], reads)[-1])
    return pairs


def never_seen(bench: Bench, jobs: list[Row], reads: bool) -> Pairs:
    pairs = []
    for name in sorted({job["name"] for job in jobs}):
        others = [job for job in jobs if job["name"] != name]
        pairs += bench.replay(others, [job for job in jobs if job["name"] == name], reads)[len(others):]
    return pairs


def score(pairs: Pairs, resource: str) -> Score:
    use, request, grant, median = RESOURCES[resource]
    # A job with no forecast counts as the worst.
    errors = [abs(float(advice[median] or math.inf) / float(job[use]) - 1) for job, advice in pairs]
    shares = [float(job[use]) / float(advice[grant] or job[request]) for job, advice in pairs]
    return Score(
        statistics.median(errors),
        statistics.mean(share > 1 for share in shares),
        statistics.mean(1 if share > 1 else 1 - share for share in shares),
    )


def killed(pairs: Pairs) -> float:
    return statistics.mean(any(score([pair], each).kills for each in RESOURCES) for pair in pairs)


def noise(rows: list[Row], column: str) -> float:
    first: dict[tuple[str, ...], float] = {}
    differences = []
    for row in rows:
        job = row["program"], row["parameters"], row["inputs"]
        if row["repeat"] == "1" and job in first:
            differences.append(abs(float(row[column]) / first[job] - 1))
        first.setdefault(job, float(row[column]))
    return statistics.median(differences)


def print_row(case: str, reads: bool, pairs: Pairs) -> None:
    cells = [case, "Yes" if reads else "No", str(len(pairs))]
    for resource in RESOURCES:
        found = score(pairs, resource)
        error = f"{found.error:.1%}" if math.isfinite(found.error) else "No forecast"
        cells += [error, f"{found.kills:.1%}", f"{found.waste:.0%}"]
    print("|", " | ".join(cells), "|", flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the build folder, such as build/release")
    parser.add_argument("--runs", type=Path, default=HERE / "runs.csv")
    arguments = parser.parse_args()
    with arguments.runs.open(newline="") as file:
        rows = list(csv.DictReader(file))
    runs = [row for row in rows if row["repeat"] == "0"]
    sizes = [sum(map(int, cells_of(row["inputs"]).values())) for row in runs]
    results: dict[str, Pairs] = {}
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench((arguments.build / "bin" / "jobfit").resolve(), Path(scratch))
        jobs = [bench.job_of(row) for row in runs]
        cases: dict[str, Callable[[bool], Pairs]] = {
            "Known programs": lambda reads: in_time_order(bench, jobs, reads, KNOWN_AFTER),
            "The same, after 10 runs": lambda reads: in_time_order(bench, jobs, reads, 10),
            "Twice the largest input": lambda reads: twice_the_largest(bench, jobs, sizes, reads),
            "Never-seen programs": lambda reads: never_seen(bench, jobs, reads),
        }
        print("| Case | Job read | Runs | Memory: error | Kills | Waste | Time: error | Kills | Waste |")
        print("|---" * 9 + "|")
        for case, replay in cases.items():
            for reads in (False, True):
                results[case] = replay(reads)
                print_row(case, reads, results[case])
    print(f"\n{len(runs)} runs of {len({row['program'] for row in runs})} programs.", end=" ")
    print(f"Noise: {noise(rows, 'mem_peak_bytes'):.1%} in memory, {noise(rows, 'elapsed_s'):.1%} in time.")
    targets = [
        ("median error of memory", score(results["Known programs"], "memory").error, 0.05),
        ("median error of time", score(results["Known programs"], "time").error, 0.1),
        ("killed at twice the largest input", killed(results["Twice the largest input"]), 0.1),
    ]
    for name, figure, most in targets:
        print(f"{name}: {figure:.1%}, at most {most:.0%}{'' if figure <= most else ': MISSED'}")
    return 0 if all(figure <= most for _, figure, most in targets) else 1


if __name__ == "__main__":
    sys.exit(main())
