#!/usr/bin/env python3
"""Measures `jobfit sbatch` against plain sbatch in the Slurm lab, and exits 1 on a miss. Needs root."""

import argparse
import csv
import io
import json
import os
import shutil
import statistics
import subprocess
import sys
import time
from pathlib import Path

import harness
from harness import LAB, SOURCE, judge, output, parser_for, slurm_lab

ROUNDS = 100
COMMANDS = {
    "sbatch": ["sbatch", "job.sh"],
    "jobfit sbatch": ["jobfit", "sbatch", "job.sh"],
    "jobfit sbatch --apply": ["jobfit", "sbatch", "--apply", "job.sh"],
}
SCRIPT = """#!/bin/sh
#SBATCH -J roomy --mem=4G --time=2-0 --qos=long --hold
sort -S 1G reads.txt | xz -6 >sorted.xz
"""


def seconds_of(command: list[str], must_say: str) -> float:
    start = time.perf_counter()
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    seconds = time.perf_counter() - start
    if must_say not in done.stderr:
        sys.exit(f"{' '.join(command)} did not say {must_say}: {done.stderr}")
    output("scancel", done.stdout.split()[-1])
    return seconds


def prepare() -> None:
    """Makes the user the busiest of a generated cluster, with 200 more runs of an over-sized job."""
    dump = subprocess.check_output(["make_dump", "100000"], text=True)
    rows = [row for row in csv.DictReader(io.StringIO(dump), delimiter="|") if row["User"]]
    user = statistics.mode(row["User"] for row in rows)
    output("jobfit", "import", "-", given=dump.replace(f"|{user}|", "|alice|"))
    Path("job.sh").write_text(SCRIPT)
    Path("reads.txt").write_bytes(bytes(150_000))
    traits = json.loads(output("jobfit", "advise", "--json", "job.sh"))["traits"]
    runs = "id,user,name,state,submit,start,end,time_limit_s,mem_request_bytes,cpus,mem_peak_bytes,traits\n"
    for run in range(1, 201):
        start = int(rows[-1]["Submit"]) - 3600 * run
        own = traits.replace("150000", str(100_000 + 500 * run)).replace("level=6", f"level={run % 9 + 1}")
        runs += f"{run},alice,roomy,COMPLETED,{start},{start},{start + 600 + run},172800,{4 << 30},1,"
        runs += f"{(300 + run) << 20},{own}\n"
    output("jobfit", "import", "--strict", "-", given=runs)
    output("jobfit", "sync")  # This trains the model too.
    advice = json.loads(output("jobfit", "advise", "--json", "job.sh"))
    if advice["model_version"] is None or advice["memory"]["method"] != "program":
        sys.exit("the advice did not come from a model and the law of the job's programs")
    job = output(*COMMANDS["jobfit sbatch --apply"]).split()[-1]
    if output("squeue", "-ho", "%m %l", "-j", job).strip() == "4G 2-00:00:00":
        sys.exit("the advice was not applied")
    output("scancel", job)


def measure() -> dict[str, float]:
    prepare()
    rounds = [
        {name: seconds_of(words, "" if name == "sbatch" else "--mem=") for name, words in COMMANDS.items()}
        for _ in range(ROUNDS)
    ]
    return {name: statistics.median(times[name] for times in rounds) for name in COMMANDS}


def measure_filter() -> dict[str, float]:
    working = [seconds_of(COMMANDS["sbatch"], "--mem=") for _ in range(ROUNDS)]
    Path("jobfit").write_text("#!/bin/sh\nsleep 60\n")
    Path("jobfit").chmod(0o755)
    os.environ["PATH"] = f"{Path.cwd()}:{os.environ['PATH']}"
    hung = [seconds_of(COMMANDS["sbatch"], "") for _ in range(5)]
    return {"sbatch, with the filter": statistics.median(working), "the same, jobfit hung": max(hung)}


def in_lab(build: Path) -> dict[str, float]:
    """Times are taken by a copy of this script inside the cluster, so that entering it is not counted."""
    folder = Path(f"/tmp/jobfit-bench-{os.getpid()}")
    inside = ["exec", "-u", "alice", "sbatch.py", "--inside"]
    scripts = Path(__file__), Path(harness.__file__)
    with slurm_lab(folder, build / "bin" / "jobfit", build / "bench" / "make_dump", *scripts):
        times: dict[str, float] = json.loads(output(LAB, *inside, "commands"))
        shutil.copy(SOURCE / "packaging" / "slurm" / "cli_filter.lua", folder / "etc" / "slurm")
        (folder / "etc" / "slurm" / "extra.conf").write_text("CliFilterPlugins=lua\n")
        times.update(json.loads(output(LAB, *inside, "filter")))
        return times


def main() -> int:
    parser = parser_for(__doc__)
    parser.add_argument("--inside", choices=["commands", "filter"], help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.inside:
        print(json.dumps(measure() if arguments.inside == "commands" else measure_filter()))
        return 0
    times = in_lab(arguments.build)
    for name, seconds in times.items():
        print(f"{name:<24} {seconds * 1000:7.1f} ms  {seconds / times['sbatch']:6.2f} times")
    ratio = max(times[name] for name in COMMANDS) / times["sbatch"]
    delay = times["the same, jobfit hung"] - times["sbatch"]
    return judge([("jobfit sbatch / sbatch", ratio, 5), ("longest delay, s", delay, 1)])


if __name__ == "__main__":
    sys.exit(main())
