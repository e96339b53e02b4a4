"""The jobs that bench/profile.py profiles. Usage: profile_jobs.py JOB SECONDS REPORT BENCHMARK_PID"""

import importlib
import json
import os
import random
import statistics
import sys
import threading
import time
from collections.abc import Callable
from pathlib import Path

Piece = Callable[[], object]
spent = {"half": 0.0, "three_tenths": 0.0, "fifth": 0.0}


def count(depth: int, steps: int) -> int:
    if depth:
        return count(depth - 1, steps)
    total = 0
    for step in range(steps):
        total += step * step % 7
    return total


def loop() -> Piece:
    return lambda: count(20, 600_000)


def threads() -> Piece:
    """One works, ten wake twenty times a second, and the rest wait."""
    def wait(depth: int, seconds: float) -> None:
        if depth:
            wait(depth - 1, seconds)
        while True:
            time.sleep(seconds)

    for number in range(149):
        threading.Thread(target=wait, args=(10, 0.05 if number < 10 else 600), daemon=True).start()
    return loop()


def pytorch() -> Piece:
    torch = importlib.import_module("torch")
    torch.manual_seed(0)
    torch.set_num_threads(1)
    nn = torch.nn
    model = nn.Sequential(nn.Linear(256, 512), nn.ReLU(), nn.Linear(512, 512), nn.ReLU(), nn.Linear(512, 10))
    optimizer = torch.optim.Adam(model.parameters())
    inputs, labels = torch.randn(64, 256), torch.randint(10, (64,))

    def train() -> None:
        for _ in range(10):
            optimizer.zero_grad()
            nn.functional.cross_entropy(model(inputs), labels).backward()
            optimizer.step()
    return train


def calls() -> Piece:
    """A stack that changes faster than it can be read."""
    def fib(n: int) -> int:
        return n if n < 2 else fib(n - 1) + fib(n - 2)

    return lambda: sum(fib(n % 8) for n in range(20_000))


def split() -> Piece:
    """Three functions, whose true times are kept in `spent`."""
    def half(steps: int) -> None:
        count(0, 5 * steps)

    def three_tenths(steps: int) -> None:
        count(0, 3 * steps)

    def fifth(steps: int) -> None:
        count(0, 2 * steps)

    def piece() -> None:
        for part in (half, three_tenths, fifth):
            start = time.perf_counter()
            part(random.randrange(20_000, 100_000))
            spent[part.__name__] += time.perf_counter() - start
    return piece


def profiler_cpu(benchmark: int) -> float:
    """Of the processes between the benchmark and this one."""
    seconds = 0.0
    pid = os.getppid()
    while pid != benchmark:
        seconds += time.clock_gettime(~pid << 3 | 2)  # Linux's id for a process's CPU clock.
        pid = int(Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[1])
    return seconds


def main() -> None:
    name, seconds, report, benchmark = sys.argv[1:]
    piece = {job.__name__: job for job in (loop, threads, pytorch, calls, split)}[name]()
    warm = time.perf_counter() + 0.3
    while time.perf_counter() < warm:
        piece()
    walls, cpus = [], []
    before, began = profiler_cpu(int(benchmark)), time.perf_counter()
    while (wall := time.perf_counter()) < began + float(seconds):
        cpu = time.process_time()
        piece()
        walls.append(time.perf_counter() - wall)
        cpus.append(time.process_time() - cpu)
    # A piece spans several samples, so the median keeps their cost and drops other programs' bursts.
    Path(report).write_text(json.dumps({
        "wall": statistics.median(walls), "cpu": statistics.median(cpus),
        "profiler": (profiler_cpu(int(benchmark)) - before) / (wall - began), **spent}))
    os._exit(0)


if __name__ == "__main__":
    main()
