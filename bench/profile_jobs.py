"""The jobs that bench/profile.py profiles. Usage: profile_jobs.py JOB METHOD SECONDS REPORT BENCHMARK_PID"""

import importlib
import json
import os
import random
import signal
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


def profilers_below(benchmark: int) -> list[int]:
    """The processes between the benchmark and this one."""
    pids = [os.getppid()]
    while pids[-1] != benchmark:
        pids.append(int(Path(f"/proc/{pids[-1]}/stat").read_text().rpartition(")")[2].split()[1]))
    return pids[:-1]


def cpu_of(pids: list[int]) -> float:
    return sum(time.clock_gettime(~pid << 3 | 2) for pid in pids)  # Linux's id for a process's CPU clock.


def timed(piece: Piece) -> tuple[float, float]:
    wall, cpu = time.perf_counter(), time.process_time()
    piece()
    return time.perf_counter() - wall, time.process_time() - cpu


def steady(piece: Piece, seconds: float, profilers: list[int]) -> dict[str, float]:
    times = []
    before, began = cpu_of(profilers), time.perf_counter()
    while (elapsed := time.perf_counter() - began) < seconds:
        times.append(timed(piece))
    # A piece spans several samples, so the median keeps their cost and drops other programs' bursts.
    return {"wall": statistics.median(wall for wall, _ in times),
            "profiler": (cpu_of(profilers) - before) / elapsed}


def paired(piece: Piece, seconds: float, profilers: list[int]) -> dict[str, float]:
    """Ratios of neighbouring pieces, one with the profiler running and one with it stopped."""
    pairs: list[dict[signal.Signals, tuple[float, float]]] = []
    end = time.perf_counter() + seconds
    try:
        while time.perf_counter() < end:
            pairs.append({})
            for order in random.sample([signal.SIGCONT, signal.SIGSTOP], 2):
                for pid in profilers:
                    os.kill(pid, order)
                time.sleep(0.002)
                pairs[-1][order] = timed(piece)
    finally:
        for pid in profilers:
            os.kill(pid, signal.SIGCONT)
    return {name: statistics.median(pair[signal.SIGCONT][at] / pair[signal.SIGSTOP][at] for pair in pairs)
            for at, name in enumerate(["wall", "cpu"])}


def main() -> None:
    name, method, seconds, report, benchmark = sys.argv[1:]
    piece = {job.__name__: job for job in (loop, threads, pytorch, calls, split)}[name]()
    warm = time.perf_counter() + 0.3
    while time.perf_counter() < warm:
        piece()
    measure = paired if method == "paired" else steady
    figures = measure(piece, float(seconds), profilers_below(int(benchmark)))
    Path(report).write_text(json.dumps({**figures, **spent}))
    os._exit(0)


if __name__ == "__main__":
    main()
