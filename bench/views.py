#!/usr/bin/env python3
"""Times the dashboard's routes at a million jobs and at 5,000 nodes, and exits 1 on a miss."""

import contextlib
import http.client
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from client import await_replay
from harness import MEGABYTE, Store, cost_of, judge, parser_for, peak_megabytes, url_of

LISTS = ["jobs", "jobs?sort=waste", "jobs?sort=name&order=asc", "jobs?sort=cpu_efficiency&order=asc",
         "jobs?search=align+user", "usage", "usage?points=1000"]
NODES = ["nodes", "nodes/gpu001", "model"]


@contextlib.contextmanager
def serving(store: Store, repeats: int) -> Iterator[Callable[[str], float]]:
    """Gives a function that prints and returns the median time of a request."""
    token = store.token("admin")
    with store.serve() as server:
        url = url_of(server)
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

        print(f"replayed after {await_replay(url, token):.0f} s, in {peak_megabytes(server.pid):.0f} MB")
        yield measure


def main() -> int:
    parser = parser_for(__doc__)
    parser.add_argument("--jobs", type=int, default=1_000_000)
    parser.add_argument("--nodes", type=int, default=5000)
    parser.add_argument("--repeats", type=int, default=9)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="jobfit-bench-") as folder:
        history, cluster = (Store(options.build, Path(folder, name)) for name in ("history.db", "cluster.db"))
        history.fill(options.jobs)
        subprocess.run(history.command("train"), capture_output=True, check=True)
        peak = cost_of(history.command("jobs", "--json", "--limit", "50")).peak_bytes
        with serving(history, options.repeats) as measure:
            report = measure("report?top=0")
            targets = [(f"{path} / report", measure(path) / report, 2.0) for path in LISTS]
        subprocess.run([options.build / "tests" / "made_up_cluster", cluster.path, str(options.nodes)],
                       capture_output=True, check=True)
        with serving(cluster, options.repeats) as measure:
            targets += [(f"{path} / report", measure(path) / report, 1.0) for path in NODES]
    targets.append(("jobfit jobs, peak memory, MB", peak / MEGABYTE, 50.0))
    print()
    return judge(targets)


if __name__ == "__main__":
    sys.exit(main())
