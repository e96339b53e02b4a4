"""Asks a server or an agent over HTTP. Apart from harness.py, whose cost_of needs a small process."""

import json
import ssl
import subprocess
import sys
import time
import urllib.request
from pathlib import Path


def fetch(url: str, token: str = "", ca_file: Path | None = None) -> str:
    """Past any proxy that the environment names."""
    tls = urllib.request.HTTPSHandler(context=ssl.create_default_context(cafile=ca_file))
    request = urllib.request.Request(url, headers={"Authorization": f"Bearer {token}"} if token else {})
    with urllib.request.build_opener(urllib.request.ProxyHandler({}), tls).open(request) as response:
        return str(response.read().decode())


def make_certificate(folder: Path) -> tuple[Path, Path]:
    """One for 127.0.0.1, and its key."""
    certificate, key = folder / "site.pem", folder / "site.key"
    subprocess.run(["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256",
                    "-nodes", "-subj", "/CN=bench", "-addext", "subjectAltName=IP:127.0.0.1",
                    "-out", certificate, "-keyout", key], capture_output=True, check=True)
    return certificate, key


def await_replay(url: str, token: str, ca_file: Path | None = None) -> float:
    """A new server first replays its history, which would slow what is timed. Returns the seconds."""
    start = time.monotonic()
    while json.loads(fetch(f"{url}/api/v1/model", token, ca_file))["replayed"] is None:
        if time.monotonic() > start + 900:
            sys.exit("the server has not replayed its history")
        time.sleep(0.5)
    return time.monotonic() - start
