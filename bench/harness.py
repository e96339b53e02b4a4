"""What the benchmarks share: starting jobfit, measuring a process, and holding figures to targets."""

import argparse
import contextlib
import os
import subprocess
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

SOURCE = Path(__file__).resolve().parent.parent
LAB = SOURCE / "tests" / "lab" / "slurm-lab"
MEGABYTE = 1_000_000

Word = str | Path
# A name, its figure, and the most that it may be.
Target = tuple[str, float, float]


def parser_for(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("build", type=Path, nargs="?", default=Path("build/release"), help="a release build")
    return parser


def judge(targets: Iterable[Target]) -> int:
    """Prints each target, and returns the exit code."""
    missed = False
    for name, figure, most in targets:
        met = figure <= most
        print(f"{name:52} {figure:8.3f}  at most {most:<6g} {'ok' if met else 'MISSED'}", flush=True)
        missed |= not met
    return int(missed)


def output(*words: Word, given: str = "") -> str:
    return subprocess.run(words, input=given, stdout=subprocess.PIPE, text=True, check=True).stdout


@dataclass(frozen=True)
class Cost:
    seconds: float
    peak_bytes: int


def cost_of(command: Sequence[Word]) -> Cost:
    """Linux carries a peak across exec, so none is below the size of this process."""
    started = time.perf_counter()
    child = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    seconds = time.perf_counter() - started
    child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode != 0:
        sys.exit(f"{' '.join(map(str, command))} exited with {child.returncode}")
    return Cost(seconds, usage.ru_maxrss * 1024)


def cpu_seconds(pid: int) -> float:
    """All threads', from the clock that clock_getcpuclockid(3) would give."""
    return time.clock_gettime((~pid << 3) | 2)


def peak_megabytes(pid: int) -> float:
    return int(Path(f"/proc/{pid}/status").read_text().partition("VmHWM:")[2].split()[0]) * 1024 / MEGABYTE


@contextlib.contextmanager
def running(*words: Word, quiet: bool = False) -> Iterator[subprocess.Popen[str]]:
    errors = subprocess.DEVNULL if quiet else None
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=errors, text=True) as process:
        try:
            yield process
        finally:
            process.kill()


def url_of(process: subprocess.Popen[str]) -> str:
    """A server and an agent each end their first line with it."""
    assert process.stdout
    if not (line := process.stdout.readline()):
        sys.exit(f"it ended before it listened: {process.args!r}")
    return line.split()[-1]


@dataclass(frozen=True)
class Store:
    build: Path
    path: Path

    def command(self, *words: Word) -> list[Word]:
        return [self.build / "bin" / "jobfit", "--db", self.path, *words]

    def fill(self, jobs: int) -> None:
        make_dump = self.build / "bench" / "make_dump"
        with subprocess.Popen([make_dump, str(jobs)], stdout=subprocess.PIPE) as dump:
            subprocess.run(self.command("import", "-"), stdin=dump.stdout, capture_output=True, check=True)

    def token(self, role: str) -> str:
        return subprocess.run(self.command("token", "create", "--role", role, "bench"),
                              capture_output=True, text=True, check=True).stdout.strip()

    def serve(self, *words: Word) -> contextlib.AbstractContextManager[subprocess.Popen[str]]:
        return running(*self.command("serve", "--no-sync", "--listen", "127.0.0.1:0", *words))


@contextlib.contextmanager
def slurm_lab(home: Path, *programs: Path) -> Iterator[None]:
    """A new cluster, with these on its PATH."""
    os.environ["SLURM_LAB_DIR"] = str(home)
    output(LAB, "up")
    try:
        for program in programs:
            output(LAB, "add", program)
        yield
    finally:
        output(LAB, "down")
