#!/usr/bin/env python3
"""Records real runs of real programs in runs.csv. If it is stopped, it goes on from the table's last row.

    nice -n -15 bench/corpus/record.py SCRATCH --python PYTHON_WITH_NUMPY

Where Linux shares the processors by session (autogroups), nice counts only within one. On a busy machine,
start the recorder with setsid, and write the same value to its own /proc/self/autogroup.

Method. Each program of workloads.py is an sbatch script in jobs/, and is run 22 times. A run's input size is
drawn log-uniformly, and each of its parameters uniformly, from a fixed seed. Inputs are generated from seeds
too, and are in the page cache. The runs of all programs are shuffled, and run one at a time in that order,
which is the table's, under `jobfit run --json -- bash job.sh ARGUMENTS`. The ranges were set beforehand with
--probe, for runs of a few seconds. If a run takes less than a second, its size and parameters are drawn
again, so small inputs are rarer with fast parameters. No run is chosen, dropped or repeated for any other
result, and a job that fails stops the recording.

To show the machine's own noise, each program's first run is made twice more, once in each half of what is
left of the recording. A repeat is kept however short it is.

Columns. `parameters` and `inputs` are lists of NAME=VALUE, the latter with each file's size in bytes.
`elapsed_s`, `cpu_time_s` and `mem_peak_bytes` are jobfit's: see docs/reference/measuring.md.
`repeat` is 1 for a repeat and
else 0. `redraws` counts the draws that were too short before this one.

The committed table is from a virtual machine with two AMD EPYC cores and little other work on it. Its
programs are Debian 12's, and conda-forge's Python 3.11, NumPy 2.4, pandas 3.0, scikit-learn 1.9 and
PyTorch 2.13.

`lay_out` re-creates the job of a row. It needs none of the programs.
"""

import argparse
import csv
import json
import math
import os
import random
import re
import shutil
import subprocess
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import generate
from workloads import PACKAGES, WORKLOADS

HERE = Path(__file__).resolve().parent
SEED = 2
RUNS_OF_EACH = 22
SHORTEST_S = 1.0
MOST_DRAWS = 30
MEASURED = ["elapsed_s", "cpu_time_s", "mem_peak_bytes"]
COLUMNS = ["program", "parameters", "inputs", *MEASURED, "repeat", "redraws"]

Row = dict[str, str]


@dataclass(frozen=True)
class Draw:
    program: str
    parameters: dict[str, str]
    # The bytes to cut for each of the workload's inputs.
    sizes: list[int]


@dataclass(frozen=True)
class Machine:
    jobfit: Path
    scratch: Path


def pairs(cell: str) -> dict[str, str]:
    return {name: value for name, _, value in (pair.partition("=") for pair in cell.split())}


def filled(text: str, parameters: Mapping[str, str]) -> str:
    return re.sub(r"@(\w+)@", lambda found: parameters[found[1]], text)


def edited(source: str, parameters: Mapping[str, str]) -> str:
    """Python must stay valid for the linters, so its constants and argparse defaults are edited in place."""
    for name, value in parameters.items():
        source = re.sub(rf'(?m)(^{name} = |"--{name}", type=int, default=)\d+', rf"\g<1>{value}", source)
    return source


def lay_out(row: Mapping[str, str], folder: Path | str) -> list[str]:
    """Re-creates a row's job in an empty folder, with sparse inputs, and returns job.sh and its arguments."""
    workload = WORKLOADS[row["program"]]
    parameters = pairs(row["parameters"])
    # What is given on the command line is not edited in the source as well.
    constants = {name: value for name, value in parameters.items() if f"@{name}@" not in workload.arguments}
    sources = HERE / "jobs" / row["program"]
    for source in sources.rglob("*"):
        if source.is_file() and "__pycache__" not in source.parts:
            path = Path(folder, source.relative_to(sources))
            path.parent.mkdir(parents=True, exist_ok=True)
            text = source.read_text()
            path.write_text(edited(text, constants) if path.suffix == ".py" else filled(text, parameters))
    for name, size in pairs(row["inputs"]).items():
        path = Path(folder, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("wb") as file:
            file.truncate(int(size))
    return ["job.sh", *filled(workload.arguments, parameters).split()]


def draw(program: str, number: int, redraws: int) -> Draw:
    workload = WORKLOADS[program]
    rng = random.Random(f"{SEED} {program} {number} {redraws}")
    least, most = workload.megabytes
    size = generate.MB * math.exp(rng.uniform(math.log(least), math.log(most)))
    shares = [rng.uniform(1, 3) for _ in workload.inputs.split()]
    parameters = {name: rng.choice(values.split()) for name, values in workload.parameters.items()}
    return Draw(program, parameters, [int(size * share / sum(shares)) for share in shares])


def schedule() -> list[tuple[str, int]]:
    """Each run's program and number, in order. A repeat has no number of its own, and is given -1."""
    rng = random.Random(SEED)
    runs = []
    for program in WORKLOADS:
        times = sorted(rng.random() for _ in range(RUNS_OF_EACH))
        middle = (times[0] + 1) / 2
        runs += [(time, program, number) for number, time in enumerate(times)]
        runs += [(rng.uniform(times[0], middle), program, -1), (rng.uniform(middle, 1), program, -1)]
    return [(program, number) for _, program, number in sorted(runs)]


def make_inputs(drawn: Draw, folder: Path, cache: Path) -> dict[str, int]:
    workload = WORKLOADS[drawn.program]
    for entry, size in zip(workload.inputs.split(), drawn.sizes):
        kind, name = entry.split(":")
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        generate.cut(kind, size, folder / name, cache)
    if workload.indexer:
        name = drawn.parameters.get("reference", "large")
        shutil.copytree(generate.reference(name, workload.indexer, cache), folder / "ref" / name)
    files = sorted(path for path in folder.rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.stat().st_size for path in files}


def measure(drawn: Draw, machine: Machine) -> Row:
    folder, staged = machine.scratch / "job", machine.scratch / "staged"
    for path in (folder, staged):
        shutil.rmtree(path, ignore_errors=True)
        path.mkdir()
    inputs = make_inputs(drawn, staged, machine.scratch / "inputs")
    row = {
        "program": drawn.program,
        "parameters": " ".join(f"{name}={value}" for name, value in drawn.parameters.items()),
        "inputs": " ".join(f"{name}={size}" for name, size in inputs.items()),
    }
    arguments = lay_out(row, folder)
    for name in inputs:
        (staged / name).replace(folder / name)
    environment = {
        "PATH": f"{machine.scratch / 'bin'}:{os.environ['PATH']}",
        "HOME": str(machine.scratch),
        "TMPDIR": str(folder),
        "LANG": "C.UTF-8",
        "SLURM_CPUS_PER_TASK": drawn.parameters.get("threads", "1"),
    }
    store = machine.scratch / "runs.db"
    done = subprocess.run(
        [str(machine.jobfit), "run", "--json", "--db", str(store), "--", "bash", *arguments],
        cwd=folder, env=environment, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    if done.returncode != 0:
        sys.exit(f"{drawn.program} failed in {folder}:\n{done.stderr[-2000:]}")
    summary = json.loads(done.stderr.splitlines()[-1])
    return row | {name: str(summary[name]) for name in MEASURED}


def long_enough(program: str, number: int, machine: Machine) -> Row:
    for redraws in range(MOST_DRAWS):
        row = measure(draw(program, number, redraws), machine)
        if float(row["elapsed_s"]) >= SHORTEST_S:
            return row | {"repeat": "0", "redraws": str(redraws)}
    sys.exit(f"{program} is too fast on this machine: raise its sizes in workloads.py")


def record(table: Path, machine: Machine) -> None:
    runs = schedule()
    with table.open("a+", newline="") as file:
        file.seek(0)
        rows = list(csv.DictReader(file))
        if [row["program"] for row in rows] != [program for program, _ in runs[:len(rows)]]:
            sys.exit(f"{table} is of other workloads or another seed: give a new --table")
        writer = csv.DictWriter(file, COLUMNS, lineterminator="\n")
        if table.stat().st_size == 0:
            writer.writeheader()
        for program, number in runs[len(rows):]:
            if number < 0:
                first = next(row for row in rows if row["program"] == program)
                row = measure(draw(program, 0, int(first["redraws"])), machine)
                row |= {"repeat": "1", "redraws": "0"}
            else:
                row = long_enough(program, number, machine)
            rows.append(row)
            writer.writerow(row)
            file.flush()
            print(f"{len(rows)}/{len(runs)} {program} {row['elapsed_s']} s", flush=True)


def probe(program: str, machine: Machine) -> None:
    """Times the middle size with each parameter's first value, and then with its last."""
    workload = WORKLOADS[program]
    count = len(workload.inputs.split())
    size = int(generate.MB * math.sqrt(math.prod(workload.megabytes)) / count)
    for end in (0, -1):
        parameters = {name: values.split()[end] for name, values in workload.parameters.items()}
        row = measure(Draw(program, parameters, [size] * count), machine)
        print(program, row["parameters"], *(row[name] for name in MEASURED), flush=True)


def missing(python: str) -> list[str]:
    """A command for each installer that has something to install."""
    needs = sorted({need for workload in WORKLOADS.values() for need in workload.needs.split()})
    executables, modules = PACKAGES["executable"], PACKAGES["module"]
    debian = [executables[need] for need in needs if need in executables and not shutil.which(need)]
    finder = "import importlib.util, sys; sys.exit(not importlib.util.find_spec(sys.argv[1]))"
    conda = [modules[need] for need in needs
             if need in modules and subprocess.run([python, "-c", finder, need]).returncode != 0]
    installers = {"apt-get install": debian, "micromamba install -c conda-forge": conda}
    return [" ".join([installer, *packages]) for installer, packages in installers.items() if packages]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("scratch", type=Path, help="a folder for about 2 GB of inputs and outputs")
    parser.add_argument("--jobfit", default="build/release/bin/jobfit")
    parser.add_argument("--python", default=sys.executable, help="the jobs' interpreter, 3.11 or later")
    parser.add_argument("--table", type=Path, default=HERE / "runs.csv")
    parser.add_argument("--probe", nargs="*", choices=WORKLOADS, metavar="PROGRAM",
                        help="record nothing, and time two runs of these programs, or of all")
    options = parser.parse_args()
    jobfit, python = shutil.which(options.jobfit), shutil.which(options.python)
    if not jobfit or not python:
        parser.error(f"{options.python if jobfit else options.jobfit} is not an executable")
    if commands := missing(python):
        print("Programs are missing. Install them with:", *commands, sep="\n  ", file=sys.stderr)
        return 1
    machine = Machine(Path(jobfit).absolute(), options.scratch.absolute())
    for name in ("inputs", "bin"):
        (machine.scratch / name).mkdir(parents=True, exist_ok=True)
    # Only the interpreter goes on PATH, since a conda environment has its own xz, zstd and sqlite3.
    for name in ("python", "python3"):
        (machine.scratch / "bin" / name).unlink(missing_ok=True)
        (machine.scratch / "bin" / name).symlink_to(Path(python).absolute())
    if options.probe is None:
        record(options.table, machine)
    else:
        for program in options.probe or WORKLOADS:
            probe(program, machine)
    return 0


if __name__ == "__main__":
    sys.exit(main())
