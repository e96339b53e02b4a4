#!/usr/bin/env python3
"""Backtests each trace in a folder, scores the advice with an independent scorer, and prints a table.

At the default risk it exits 1 if a target is missed.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness import Target, judge

# The traces whose figures count towards each target. The others lack real requests or run times.
COUNTED = {
    "memory": ["iu-mason", "nf-core", "galaxy", "lanl-cm5", "metacentrum"],
    "time": ["kth-sp2", "iu-mason", "nf-core", "graham", "cedar", "cea-curie"],
    "failure": ["graham", "cedar"],
}

Scores = dict[str, dict[str, dict[str, float]]]


def name_of(trace: Path) -> str:
    return trace.name.split(".")[0]


def print_table(scores: Scores) -> None:
    print("| Trace | Memory kills | Memory waste | Time kills | Time waste | OOM AUC | Timeout AUC |")
    print("|---|---|---|---|---|---|---|")
    for trace, score in sorted(scores.items()):
        cells = [trace]
        for resource in ("memory", "time"):
            found = score.get(resource)
            cells.append(f"{found['kill_rate']:.2%}" if found else "")
            cells.append(f"{found['waste_vs_best_rule']:.2f}" if found else "")
        for failure in ("oom", "timeout"):
            found = score.get(failure)
            cells.append(f"{found['auc']:.3f} ({found['rule_auc']:.3f})" if found else "")
        print("|", " | ".join(cells), "|")


def targets(scores: Scores, minutes: float) -> list[Target]:
    waste = {
        resource: [scores[trace][resource]["waste_vs_best_rule"] for trace in COUNTED[resource]]
        for resource in ("memory", "time")
    }
    kills = [score[resource]["kill_rate"] for score in scores.values() for resource in waste.keys() & score]
    rows = [
        ("highest kill rate", max(kills), 0.025),
        ("memory waste, geometric mean", statistics.geometric_mean(waste["memory"]), 0.55),
        ("time waste, geometric mean", statistics.geometric_mean(waste["time"]), 0.75),
        ("worst waste", max(waste["memory"] + waste["time"]), 1.1),
        ("minutes for all backtests", minutes, 20.0),
    ]
    for trace in COUNTED["failure"]:
        for failure in ("oom", "timeout"):
            found = scores[trace][failure]
            rows.append((f"{trace} {failure}: rule's AUC less ours", found["rule_auc"] - found["auc"], -0.02))
    return rows


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("traces", type=Path, help="a folder of NAME.csv.gz")
    parser.add_argument("scorer", type=Path, help="run as: SCORER TRACE ADVICE --risk R --json")
    parser.add_argument("--jobfit", default="build/release/bin/jobfit")
    parser.add_argument("--risk", default="0.02")
    options = parser.parse_args()
    traces: list[Path] = sorted(options.traces.glob("*.csv.gz"), key=os.path.getsize, reverse=True)
    if not traces:
        parser.error(f"{options.traces} has no NAME.csv.gz")
    risk = ["--risk", options.risk]
    with tempfile.TemporaryDirectory(prefix="jobfit-bench-") as folder, ThreadPoolExecutor(2) as pool:
        advice = {trace: f"{folder}/{name_of(trace)}.csv" for trace in traces}
        started = time.monotonic()
        backtests = [[options.jobfit, "backtest", one, *risk, "--advice", advice[one]] for one in traces]
        list(pool.map(subprocess.check_output, backtests))
        minutes = (time.monotonic() - started) / 60
        scorings = [[options.scorer, trace, advice[trace], *risk, "--json"] for trace in traces]
        scores = dict(zip(map(name_of, traces), map(json.loads, pool.map(subprocess.check_output, scorings))))
    print_table(scores)
    if float(options.risk) != 0.02 or any(set(names) - scores.keys() for names in COUNTED.values()):
        print("\nNo target is judged: that takes the default risk, and all the traces that count.")
        return 0
    print()
    return judge(targets(scores, minutes))


if __name__ == "__main__":
    sys.exit(main())
