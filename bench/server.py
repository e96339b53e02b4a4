#!/usr/bin/env python3
"""Has many agents push to one server over TLS while a user asks for advice, and exits 1 on a miss."""

import argparse
import json
import os
import select
import ssl
import statistics
import subprocess
import sys
import tempfile
import time
import urllib.request
from pathlib import Path
from subprocess import PIPE

from advise import prepare


def certificate(folder: str) -> tuple[str, str]:
    files = f"{folder}/server.crt", f"{folder}/server.key"
    subprocess.run(
        ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1", "-nodes",
         "-subj", "/CN=bench", "-addext", "subjectAltName=IP:127.0.0.1",
         "-out", files[0], "-keyout", files[1]],
        capture_output=True, check=True,
    )
    return files


def time_advice(command: list[str], environment: dict[str, str]) -> float:
    start = time.monotonic()
    if '"model_version": 1' not in subprocess.check_output(command, env=environment, text=True):
        sys.exit("the advice did not come from the model")
    return (time.monotonic() - start) * 1000


def await_replay(url: str, token: str, context: ssl.SSLContext | None = None) -> float:
    """A new server first replays its history, which would slow what is timed. Returns the seconds."""
    start = time.monotonic()
    request = urllib.request.Request(f"{url}/api/v1/model", headers={"Authorization": f"Bearer {token}"})
    while json.load(urllib.request.urlopen(request, context=context))["replayed"] is None:
        if time.monotonic() > start + 900:
            sys.exit("the server has not replayed its history")
        time.sleep(0.5)
    return time.monotonic() - start


def cpu_seconds(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def peak_megabytes(pid: int) -> float:
    return int(Path(f"/proc/{pid}/status").read_text().partition("VmHWM:")[2].split()[0]) * 1024 / 1e6


def measure(options: argparse.Namespace, folder: str) -> int:
    jobfit, _, store, *asking = prepare(options.build, folder, 10_000)
    crt, key = certificate(folder)
    agent, admin = (
        subprocess.check_output([jobfit, "token", "create", "--role", role, role, "--db", store],
                                text=True).strip()
        for role in ("agent", "admin")
    )
    agents = [options.build / "bench" / "agent_load", store, str(options.agents), str(options.rounds)]
    serve = [jobfit, "serve", "--no-sync", "--listen", "127.0.0.1:0", "--certificate", crt, "--key", key,
             "--db", store]
    with subprocess.Popen(agents, stdin=PIPE, stdout=PIPE, bufsize=0) as load:
        assert load.stdin and load.stdout
        if load.stdout.readline() != b"ready\n":
            return 1
        with subprocess.Popen(serve, stdout=PIPE, text=True) as server:
            try:
                assert server.stdout
                url = server.stdout.readline().split()[-1]
                environment = {**os.environ, "JOBFIT_TOKEN": admin, "JOBFIT_CA_FILE": crt}
                advise = [jobfit, "--server", url, *asking]
                await_replay(url, admin, ssl.create_default_context(cafile=crt))
                idle = [time_advice(advise, environment) for _ in range(20)]
                start, spent = time.monotonic(), cpu_seconds(server.pid)
                load.stdin.write(f"{url} {crt} {agent}\n".encode())
                busy = []
                while not select.select([load.stdout], [], [], 0.25)[0]:
                    busy.append(time_advice(advise, environment))
                cores = (cpu_seconds(server.pid) - spent) / (time.monotonic() - start)
                print(f"server: {cores:.2f} cores, {peak_megabytes(server.pid):.0f} MB at most")
            except BaseException:
                load.kill()
                raise
            finally:
                server.terminate()
        print(load.stdout.read().decode().removeprefix("done\n"), end="")
    print(
        f"advice: median {statistics.median(idle):.0f} ms idle; under load, of {len(busy)}, median "
        f"{statistics.median(busy):.0f} ms, "
        f"99% {statistics.quantiles(busy, n=100, method='inclusive')[98]:.0f} ms, "
        f"slowest {max(busy):.0f} ms"
    )
    ratio = statistics.median(busy) / statistics.median(idle)
    print(f"ratio {ratio:.2f} (at most 5)")
    return 0 if load.returncode == 0 and ratio <= 5 else 1


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, nargs="?", default=Path("build/release"), help="a release build")
    parser.add_argument("--agents", type=int, default=5000)
    parser.add_argument("--rounds", type=int, default=2, help="pushes of each agent, 30 s apart")
    with tempfile.TemporaryDirectory(prefix="jobfit-bench-") as folder:
        return measure(parser.parse_args(), folder)


if __name__ == "__main__":
    sys.exit(main())
