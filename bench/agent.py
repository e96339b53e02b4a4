#!/usr/bin/env python3
"""Measures jobfit-agent's cost and the accuracy of its peaks, and exits 1 on a miss. Needs root."""

import contextlib
import json
import os
import random
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NoReturn

from client import fetch, make_certificate
from harness import (LAB, Store, Target, cpu_seconds, judge, output, parser_for, peak_megabytes, running,
                     slurm_lab, url_of)

ALICE = [str(LAB), "exec", "-u", "alice"]
JOBS = 64
INTERVAL_S = 10
INTERVALS = 6
MIB = 1 << 20

# Each needs 500 MiB at its peak, and then prints what the interpreter took before that.
PROLOGUE = """import mmap, os, time
M = 1 << 20
base = int(open('/proc/self/status').read().split('RssAnon:')[1].split()[0]) << 10
"""
EPILOGUE = "\nprint(base, time.process_time())"
WORKLOADS = {
    "steady": "a = b'x' * (500 * M); time.sleep(3)",
    "beside 400 MiB of cache": "a = b'x' * (500 * M); open('f', 'wb').write(memoryview(a)[:400 * M])\n"
                               "time.sleep(3)",
    "after cache filled the limit": "with open('f', 'wb') as f:\n  for _ in range(1100): f.write(bytes(M))\n"
                                    "a = b'x' * (500 * M); time.sleep(3)",
    "shared by four processes": "m = mmap.mmap(-1, 500 * M); top = os.getpid(); os.fork(); os.fork()\n"
                                "for i in range(0, 500 * M, 4096): m[i] = 1\n"
                                "time.sleep(3)\nif os.getpid() != top: os._exit(0)",
    "a burst between samples": "time.sleep(4); a = b'x' * (500 * M); del a; time.sleep(3)",
    "at its very end": "time.sleep(4); a = b'x' * (500 * M)",
    "a job of under a second": "a = b'x' * (500 * M)",
}


def succeeds(*words: str | Path) -> str | None:
    """What a command prints, unless it fails."""
    done = subprocess.run(words, capture_output=True, text=True)
    return None if done.returncode else done.stdout


def wait_until(what: str, holds: Callable[[], bool]) -> None:
    deadline = time.monotonic() + 120
    while not holds():
        if time.monotonic() > deadline:
            sys.exit(f"timed out waiting until {what}")
        time.sleep(0.2)


def work(tasks: list[Path]) -> NoReturn:
    """A script that waits for a program, whose CPU time, I/O and memory never stand still."""
    for task in tasks:
        (task / "cgroup.procs").write_text("0")
    if os.fork():
        os.wait()
        os._exit(0)
    held = [b"x" * (32 * MIB), b""]
    sink = os.open(os.devnull, os.O_WRONLY)
    while True:
        held[1] = b"x" * random.randrange(2 * MIB)
        os.write(sink, held[1])
        time.sleep(random.uniform(0.2, 0.4))


@contextlib.contextmanager
def busy_jobs(root: Path) -> Iterator[None]:
    """Lays out jobs as Slurm does, below this process's own cgroups, and links them into `root`."""
    own = {
        controller: line.split(":", 2)[2]
        for line in Path("/proc/self/cgroup").read_text().splitlines()
        for controller in line.split(":")[1].split(",")
    }
    tops = {
        name: Path(f"/sys/fs/cgroup/{name}{own[name]}/jobfit-bench-{os.getpid()}")
        for name in ("memory", "cpuacct")
    }
    root.mkdir()
    scripts = []
    try:
        for name, top in tops.items():
            (root / name).symlink_to(top)
        for job in range(1, JOBS + 1):
            tasks = [top / f"slurm/uid_{1000 + job % 8}/job_{job}/step_batch/task_0" for top in tops.values()]
            for task in tasks:
                task.mkdir(parents=True)
            if (pid := os.fork()) == 0:
                try:
                    os.setpgid(0, 0)
                    work(tasks)
                finally:
                    os._exit(1)
            os.setpgid(pid, pid)
            scripts.append(pid)
        yield
    finally:
        for pid in scripts:
            os.killpg(pid, 9)
            os.waitpid(pid, 0)
        for top in tops.values():
            remove = ["find", str(top), "-depth", "-type", "d", "-delete"]
            if top.exists():
                wait_until("the cgroups go", lambda: succeeds(*remove) is not None)


def measure_cost(build: Path, folder: Path) -> list[Target]:
    store = Store(build, folder / "site.db")
    certificate, key = make_certificate(folder)
    (folder / "token").write_text(store.token("agent"))
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    with (
        busy_jobs(folder / "cgroup"),
        running("prometheus-node-exporter", "--no-collector.systemd",
                f"--web.listen-address={address}", quiet=True) as exporter,
        store.serve("--certificate", certificate, "--key", key) as server,
        running(build / "bin" / "jobfit-agent", "--config", os.devnull, "--server", url_of(server),
                "--ca-file", certificate, "--token-file", folder / "token", "--spool", folder / "spool",
                "--cgroup-root", folder / "cgroup", "--listen", "127.0.0.1:0", quiet=True) as agent,
    ):
        time.sleep(32)  # The jobs are no longer young, and the first push has made its connection.
        fetch(f"http://{address}/metrics")
        before = {each.pid: cpu_seconds(each.pid) for each in (agent, exporter)}
        start = time.monotonic()
        for interval in range(1, INTERVALS + 1):
            fetch(f"http://{address}/metrics")
            time.sleep(start + interval * INTERVAL_S - time.monotonic())
        ours, theirs = ((cpu_seconds(pid) - then) / INTERVALS for pid, then in before.items())
        metrics = dict(line.rsplit(" ", 1) for line in fetch(url_of(agent)).splitlines() if line[0] != "#")
        resident = peak_megabytes(agent.pid)
    pushed = float(metrics["jobfit_agent_pushed_samples_total"])
    if int(metrics["jobfit_agent_jobs"]) != JOBS or pushed < 25 * JOBS:
        sys.exit("the agent did not follow and push every job")
    print(f"CPU: the agent {ours * 1000:.1f} ms an interval, node exporter {theirs * 1000:.1f} ms a scrape")
    return [("CPU: the agent / node exporter", ours / theirs, 1), ("peak resident memory, MB", resident, 12)]


def error_of_peak(name: str, job: str, url: str) -> float:
    def show() -> str:
        return (succeeds(*ALICE, "jobfit", "--server", url, "show", job, "--json") or "").replace(" ", "")

    wait_until("the series has ended", lambda: '"ended":true' in show() and "COMPLETED" in show())
    shown = json.loads(show())["jobs"][0]
    if shown["mem_source"] != "agent":
        sys.exit(f"the peak of job {job} is not the agent's")
    base, cpu = output(*ALICE, "cat", f"slurm-{job}.out").split()
    peak = int(shown["mem_peak_bytes"])
    error = peak / (500 * MIB + int(base)) - 1
    print(f"{name:<30} {peak / MIB:6.1f} MiB {error:+7.2%}   "
          f"CPU {shown['series']['nodes'][0]['cpu_time_s']:.2f} s, by its first process {float(cpu):.2f} s")
    return abs(error)


def measure_accuracy(build: Path, folder: Path) -> list[Target]:
    folder.chmod(0o755)
    home = folder / "lab"
    with slurm_lab(home, build / "bin" / "jobfit", build / "bin" / "jobfit-agent"):
        with running(LAB, "exec", "jobfit", "serve", "--db", home / "site.db", "--listen", "127.0.0.1:0",
                     "--interval", "1", quiet=True) as server:
            url = url_of(server)
            # With no youth, so that these short jobs are sampled as seldom as long ones.
            with running(LAB, "exec", "jobfit-agent", "--server", url, "--spool", home / "samples",
                         "--push-interval", "1", "--youth", "0", quiet=True):
                jobs = {
                    name: output(*ALICE, "sbatch", "--parsable", "--mem=1G", "--dependency=singleton",
                                 given=f"#!/usr/bin/python3 -S\n{PROLOGUE}{code}{EPILOGUE}").strip()
                    for name, code in WORKLOADS.items()
                }
                wait_until("the jobs have ended", lambda: not output(*ALICE, "squeue", "-h"))
                worst = max(error_of_peak(name, job, url) for name, job in jobs.items())
    return [("worst error of a peak, %", 100 * worst, 3)]


def main() -> int:
    parts = {"cost": measure_cost, "accuracy": measure_accuracy}
    parser = parser_for(__doc__)
    parser.add_argument("--only", choices=parts)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="jobfit-bench-") as folder:
        chosen = [arguments.only] if arguments.only else list(parts)
        build = arguments.build.resolve()
        return judge(target for name in chosen for target in parts[name](build, Path(folder)))


if __name__ == "__main__":
    sys.exit(main())
