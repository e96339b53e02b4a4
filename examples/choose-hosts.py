#!/usr/bin/env python3
"""Chooses a host from jobfit's event feed, and submits a job to it with --nodelist.

    export JOBFIT_SERVER=https://jobfit.example.org:8642 JOBFIT_TOKEN=...   # a feed token
    choose-hosts.py --partition cpu --cpus 2 --memory-mb 4096 -- job.sh

It packs: of the nodes with room it takes the fullest, but none that a pending job has asked for by
name. If there is none, it listens to the feed until a job lets go of its nodes.
"""

import argparse
import contextlib
import http.client
import json
import os
import ssl
import subprocess
import sys
import time
import urllib.parse
from typing import Any, Dict, Iterator, Optional, Set

Document = Dict[str, Any]

FREEING = {"ended", "preempted", "requeued"}
# A node that returns to service makes no event.
LONGEST_WAIT_S = 15


@contextlib.contextmanager
def get(path: str) -> Iterator[http.client.HTTPResponse]:
    """http.client follows no redirect and uses no proxy, so the token goes to the server alone."""
    url = urllib.parse.urlsplit(os.environ["JOBFIT_SERVER"])
    connection: http.client.HTTPConnection
    if url.scheme == "https":
        trust = ssl.create_default_context(cafile=os.environ.get("JOBFIT_CA_FILE") or None)
        connection = http.client.HTTPSConnection(url.netloc, timeout=60, context=trust)
    elif url.hostname in ("localhost", "127.0.0.1", "::1"):
        connection = http.client.HTTPConnection(url.netloc, timeout=60)
    else:
        sys.exit("JOBFIT_SERVER must be https://HOST:PORT, or http on this machine")
    with contextlib.closing(connection):
        headers = {"Authorization": "Bearer " + os.environ["JOBFIT_TOKEN"]}
        connection.request("GET", url.path.rstrip("/") + path, headers=headers)
        response = connection.getresponse()
        if response.status != 200:
            sys.exit(f"{path}: status {response.status}: {response.read().decode(errors='replace').strip()}")
        yield response


def wanted_hosts(snapshot: Document) -> Set[str]:
    lists = {job["required_nodes"] for job in snapshot["pending"] if job["required_nodes"]}
    if not lists:
        return set()
    names = subprocess.check_output(["scontrol", "show", "hostnames", ",".join(lists)])
    return set(names.decode().split())


def choose(snapshot: Document, partition: str, cpus: int, memory_bytes: int) -> Optional[str]:
    wanted = wanted_hosts(snapshot)
    fitting = [
        (node["free_cpus"], node["free_mem_bytes"], str(node["name"]))
        for node in snapshot["nodes"]
        if node["usable"]
        and partition in node["partitions"]
        and node["name"] not in wanted
        and (node["free_cpus"] or 0) >= cpus
        and (node["free_mem_bytes"] or 0) >= memory_bytes
    ]
    return min(fitting)[2] if fitting else None


def await_change(cursor: int) -> None:
    """The snapshot's cursor makes sure that nothing since the snapshot is missed."""
    deadline = time.monotonic() + LONGEST_WAIT_S
    with get(f"/api/v1/events/stream?after={cursor}") as stream:
        for line in stream:
            if line.startswith(b"data:") and json.loads(line[5:])["event"] in FREEING:
                return
            if time.monotonic() > deadline:
                return


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--partition", required=True)
    parser.add_argument("--cpus", type=int, default=1)
    parser.add_argument("--memory-mb", type=int, default=256)
    parser.add_argument("sbatch", nargs="+", help="sbatch's other options, and the script")
    options = parser.parse_args()
    if not os.environ.get("JOBFIT_SERVER") or not os.environ.get("JOBFIT_TOKEN"):
        parser.error("set JOBFIT_SERVER and JOBFIT_TOKEN")

    while True:
        with get("/api/v1/snapshot") as response:
            snapshot = json.load(response)
        if not any(options.partition in node["partitions"] for node in snapshot["nodes"]):
            parser.error(f"no node is in the partition {options.partition}")
        host = choose(snapshot, options.partition, options.cpus, options.memory_mb << 20)
        if host:
            break
        print("No node has room; waiting for the feed.", file=sys.stderr, flush=True)
        await_change(snapshot["cursor"])

    # sbatch hands its environment to the job, which has no business with the token.
    environment = {name: value for name, value in os.environ.items() if name != "JOBFIT_TOKEN"}
    placement = [f"--nodelist={host}", f"--partition={options.partition}"]
    size = [f"--cpus-per-task={options.cpus}", f"--mem={options.memory_mb}M"]
    return subprocess.call(["sbatch", *placement, *size, *options.sbatch], env=environment)


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (OSError, http.client.HTTPException) as error:
        sys.exit(f"choose-hosts: {error}")
