#!/usr/bin/env python3
"""Times the dashboard's routes at a million jobs and at 5,000 nodes, and exits 1 on a miss."""

import argparse
import contextlib
import http.client
import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from server import await_replay, peak_megabytes
from speed import MEGABYTE, run

LISTS = ["jobs", "jobs?sort=waste", "jobs?sort=name&order=asc", "jobs?sort=cpu_efficiency&order=asc",
         "jobs?search=align+user", "usage", "usage?points=1000"]
NODES = ["nodes", "nodes/gpu001", "model"]


@contextlib.contextmanager
def serving(jobfit: Path, store: str, repeats: int) -> Iterator[Callable[[str], float]]:
    """Gives a function that prints and returns the median time of a request."""
    token = subprocess.run([jobfit, "--db", store, "token", "create", "--role", "admin", "bench"],
                           capture_output=True, text=True, check=True).stdout.strip()
    with subprocess.Popen([jobfit, "--db", store, "serve", "--no-sync", "--json", "--listen", "127.0.0.1:0"],
                          stdout=subprocess.PIPE, text=True) as server:
        assert server.stdout
        url = json.loads(server.stdout.readline())["url"]
        connection = http.client.HTTPConnection(url.split("//")[1])

        def measure(path: str) -> float:
            times = []
            for _ in range(repeats):
                started = time.perf_counter()
                connection.request("GET", f"/api/v1/{path}", headers={"Authorization": f"Bearer {token}"})
                response = connection.getresponse()
                size = len(response.read())
                times.append(time.perf_counter() - started)
                if response.status != 200:
                    sys.exit(f"{path} gave {response.status}")
            print(f"{path:40} {statistics.median(times) * 1000:6.0f} ms {size / 1000:7.0f} kB")
            return statistics.median(times)

        try:
            print(f"replayed after {await_replay(url, token):.0f} s, in {peak_megabytes(server.pid):.0f} MB")
            yield measure
        finally:
            server.terminate()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, nargs="?", default=Path("build/release"), help="a release build")
    parser.add_argument("--jobs", type=int, default=1_000_000)
    parser.add_argument("--nodes", type=int, default=5000)
    parser.add_argument("--repeats", type=int, default=9)
    options = parser.parse_args()
    jobfit = options.build / "bin" / "jobfit"
    with tempfile.TemporaryDirectory(prefix="jobfit-bench-") as folder:
        history, cluster = f"{folder}/history.db", f"{folder}/cluster.db"
        make_dump = [options.build / "bench" / "make_dump", str(options.jobs)]
        with subprocess.Popen(make_dump, stdout=subprocess.PIPE) as dump:
            subprocess.run([jobfit, "--db", history, "import", "-"], stdin=dump.stdout, capture_output=True,
                           check=True)
        subprocess.run([jobfit, "--db", history, "train"], capture_output=True, check=True)
        peak = run([str(jobfit), "--db", history, "jobs", "--json", "--limit", "50"]).peak_bytes
        with serving(jobfit, history, options.repeats) as measure:
            report = measure("report?top=0")
            targets = [(f"{path} / report", measure(path) / report, 2.0) for path in LISTS]
        subprocess.run([options.build / "tests" / "made_up_cluster", cluster, str(options.nodes)],
                       capture_output=True, check=True)
        with serving(jobfit, cluster, options.repeats) as measure:
            targets += [(f"{path} / report", measure(path) / report, 1.0) for path in NODES]
    targets.append(("jobfit jobs, peak memory, MB", peak / MEGABYTE, 50.0))
    print()
    for name, figure, most in targets:
        print(f"{name:48} {figure:6.2f}  at most {most:<4g} {'ok' if figure <= most else 'MISSED'}")
    return 0 if all(figure <= most for _, figure, most in targets) else 1


if __name__ == "__main__":
    sys.exit(main())
