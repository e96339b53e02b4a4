#!/usr/bin/env python3
"""Measures `jobfit profile` beside py-spy at 100 Hz, and exits 1 on a miss. Needs micromamba."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from harness import SOURCE, Target, judge, parser_for

RATE = 100
ROUNDS = {"loop": 3, "threads": 3, "pytorch": 2}
PAIRED_SECONDS = 12
VERSIONS = ["3.9", "3.10", "3.11", "3.12", "3.13", "3.14"]
SPIES = ["py-spy", "py-spy --nonblocking"]
# The second run with no profiler shows the noise.
MODES = ["alone", "jobfit", "alone again", *SPIES]
PARTS = ["half", "three_tenths", "fifth"]

Figures = dict[str, float]


@dataclass
class Bench:
    jobfit: Path
    pythons: Path
    folder: Path

    def profiler(self, mode: str) -> list[str | Path]:
        folded = self.folder / "folded"
        if mode == "jobfit":
            return [self.jobfit, "profile", "--rate", str(RATE), "--folded", folded, "--json", "--"]
        if mode in SPIES:
            spy = self.pythons / "py-spy" / "bin" / "py-spy"
            return [spy, "record", *mode.split()[1:], "-r", str(RATE), "-f", "raw", "-o", folded, "--"]
        return []

    def run(self, mode: str, job: str, seconds: float, version: str = "3.12",
            method: str = "steady") -> Figures:
        # A copy, since beside this file the job would take it for the library's module `profile`.
        script, report = self.folder / "job.py", self.folder / "report"
        script.write_bytes((SOURCE / "bench" / "profile_jobs.py").read_bytes())
        report.unlink(missing_ok=True)
        python = self.pythons / ("pytorch" if job == "pytorch" else version) / "bin" / "python"
        done = subprocess.run(
            [*self.profiler(mode), python, script, job, method, str(seconds), report, str(os.getpid())],
            env={"HOME": str(self.folder), "PATH": os.environ["PATH"], "PYTHONHASHSEED": "0"},
            capture_output=True, text=True)
        # py-spy may fail on its way out, after the job has ended.
        if not report.exists() or (done.returncode and mode not in SPIES):
            sys.exit(f"{job} failed under {mode}: {done.stderr}")
        figures: Figures = json.loads(report.read_text())
        if mode == "jobfit":
            summary, _ = json.JSONDecoder().raw_decode(done.stderr[done.stderr.index("{"):])
            figures.update(stacks=summary["stacks"], torn=summary["torn_stacks"])
            sampled = seconds / 2 if method == "paired" else seconds
            if summary["stacks"] < 0.8 * RATE * sampled * (150 if job == "threads" else 1):
                sys.exit(f"jobfit took only {summary['stacks']} stacks of {job}")
        return figures


def torn_percent(runs: list[Figures]) -> float:
    return 100 * sum(run["torn"] for run in runs) / sum(run["torn"] + run["stacks"] for run in runs)


def cost(bench: Bench, job: str) -> list[Target]:
    runs: dict[str, list[Figures]] = {mode: [] for mode in MODES}
    for turn in range(ROUNDS[job]):
        for mode in MODES[::-1] if turn % 2 else MODES:
            runs[mode].append(bench.run(mode, job, 2 if job == "pytorch" else 1.2))

    cpu = {mode: 100 * statistics.median(run["profiler"] for run in runs[mode]) for mode in MODES}
    for mode in MODES[1:]:
        ratio = statistics.median(a["wall"] / b["wall"] for a, b in zip(runs[mode], runs["alone"]))
        print(f"{job:<8} {mode:<21} {ratio:5.2f} times as long; profiler at {cpu[mode]:5.2f}% of a core")
    # Two runs differ by more than the target, so that is judged within one.
    pairs = bench.run("jobfit", job, PAIRED_SECONDS, method="paired")
    return [(f"{job}: slowdown in wall time, %", 100 * (pairs["wall"] - 1), 2),
            (f"{job}: slowdown in CPU time, %", 100 * (pairs["cpu"] - 1), 2),
            *((f"{job}: CPU against {spy}", cpu["jobfit"] / cpu[spy], 1) for spy in SPIES),
            (f"{job}: torn stacks, %", torn_percent(runs["jobfit"]), 1)]


def split_error(bench: Bench) -> float:
    truth = bench.run("jobfit", "split", 10)
    found = dict.fromkeys(PARTS, 0)
    for line in (bench.folder / "folded").read_text().splitlines():
        stack, _, count = line.rpartition(" ")
        for part in PARTS:
            found[part] += int(count) if f".{part} (" in stack else 0
    seconds = sum(truth[part] for part in PARTS)
    return 100 * max(abs(found[part] / sum(found.values()) - truth[part] / seconds) for part in PARTS)


def main() -> int:
    build = parser_for(__doc__).parse_args().build.resolve()
    pythons = subprocess.check_output([SOURCE / "tests" / "lab" / "pythons", *VERSIONS, "py-spy", "pytorch"])
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(build / "bin" / "jobfit", Path(pythons.decode().strip()), Path(folder))
        bench.run("alone", "pytorch", 0.1)  # This compiles its modules.
        targets = [target for job in ROUNDS for target in cost(bench, job)]
        targets.append(("split: worst error, points", split_error(bench), 3))
        for version in VERSIONS:
            torn = torn_percent([bench.run("jobfit", "calls", 2, version)])
            targets.append((f"calls on {version}: torn stacks, %", torn, 1))
    print()
    return judge(targets)


if __name__ == "__main__":
    sys.exit(main())
