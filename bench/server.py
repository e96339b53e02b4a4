#!/usr/bin/env python3
"""Has many agents push to one server over TLS while a user asks for advice, and exits 1 on a miss."""

import argparse
import os
import select
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from subprocess import PIPE

from advise import prepare
from client import await_replay, make_certificate
from harness import Store, Word, cpu_seconds, judge, parser_for, peak_megabytes, url_of


def time_advice(command: list[Word], environment: dict[str, str]) -> float:
    start = time.monotonic()
    if '"model_version": 1' not in subprocess.check_output(command, env=environment, text=True):
        sys.exit("the advice did not come from the model")
    return (time.monotonic() - start) * 1000


def measure(options: argparse.Namespace, folder: Path) -> int:
    store = Store(options.build, folder / "site.db")
    asking = prepare(store, 10_000)
    certificate, key = make_certificate(folder)
    agent, admin = store.token("agent"), store.token("admin")
    agents = [options.build / "bench" / "agent_load", store.path, str(options.agents), str(options.rounds)]
    with subprocess.Popen(agents, stdin=PIPE, stdout=PIPE, bufsize=0) as load:
        assert load.stdin and load.stdout
        if load.stdout.readline() != b"ready\n":
            return 1
        with store.serve("--certificate", certificate, "--key", key) as server:
            try:
                url = url_of(server)
                environment = {**os.environ, "JOBFIT_TOKEN": admin, "JOBFIT_CA_FILE": str(certificate)}
                advise = [options.build / "bin" / "jobfit", "--server", url, *asking]
                await_replay(url, admin, certificate)
                idle = [time_advice(advise, environment) for _ in range(20)]
                start, spent = time.monotonic(), cpu_seconds(server.pid)
                load.stdin.write(f"{url} {certificate} {agent}\n".encode())
                busy = []
                while not select.select([load.stdout], [], [], 0.25)[0]:
                    busy.append(time_advice(advise, environment))
                cores = (cpu_seconds(server.pid) - spent) / (time.monotonic() - start)
                print(f"server: {cores:.2f} cores, {peak_megabytes(server.pid):.0f} MB at most")
            except BaseException:
                load.kill()
                raise
        print(load.stdout.read().decode().removeprefix("done\n"), end="")
    print(
        f"advice: median {statistics.median(idle):.0f} ms idle; under load, of {len(busy)}, median "
        f"{statistics.median(busy):.0f} ms, "
        f"99% {statistics.quantiles(busy, n=100, method='inclusive')[98]:.0f} ms, "
        f"slowest {max(busy):.0f} ms"
    )
    missed = judge([("advice under load / idle", statistics.median(busy) / statistics.median(idle), 5)])
    return 1 if load.returncode else missed


def main() -> int:
    parser = parser_for(__doc__)
    parser.add_argument("--agents", type=int, default=5000)
    parser.add_argument("--rounds", type=int, default=2, help="pushes of each agent, 30 s apart")
    with tempfile.TemporaryDirectory(prefix="jobfit-bench-") as folder:
        return measure(parser.parse_args(), Path(folder))


if __name__ == "__main__":
    sys.exit(main())
