"""The real server on loopback, with a store in SQLite or, if POSTGRES_LAB_DIR is set, PostgreSQL."""
import http.client
import http.server
import json
import os
import shutil
import sqlite3
import ssl
import subprocess
import tempfile
import threading
import time
import unittest
from collections import namedtuple
from pathlib import Path

from contract import SOURCE

PROGRAM = os.environ.get("JOBFIT_PROGRAM", str(SOURCE / "build/release/bin/jobfit"))
AGENT = os.environ.get("JOBFIT_AGENT", PROGRAM + "-agent")
POSTGRES = "POSTGRES_LAB_DIR" in os.environ
POSTGRES_LAB = SOURCE / "tests/lab/postgres-lab"
ROLES = ["user", "coordinator", "admin", "agent", "feed"]
# Made-up samples of job 1 on node n1, which peak at 768M. Format 1 must always be taken.
BATCH = (SOURCE / "tests/fixtures/series-format-1.bin").read_bytes()
# A made-up profile of rank 3 of that job: 4 s of I/O in load_batch, then 4 s on its GPU in step.
PROFILE = (SOURCE / "tests/fixtures/profile-format-1.bin").read_bytes()
SCRIPT = "#!/bin/sh\n#SBATCH -J fold -c 4 --mem=16G -t 10:00:00\n./fold --password=hunter\n"


class Answer(namedtuple("Answer", "status headers body")):
    @property
    def json(self):
        return json.loads(self.body)


def history(count=60, first=1):
    """In turn: alice in physics, bob in biology, carol in physics, and carol in biology."""
    owners = ["carol,biology", "alice,physics", "bob,biology", "carol,physics"]
    rows = ["id,user,account,name,cluster,node_list,submit,start,end,state,cpus,nodes,gpus,"
            "mem_request_bytes,time_limit_s,mem_peak_bytes,cpu_time_s,mem_source"]
    for job in range(first, first + count):
        start = 1700000000 + 600 * job
        rows.append(f"{job},{owners[job % 4]},fold,lab,n1,{start},{start},{start + 500},COMPLETED,4,1,0,"
                    f"{16 << 30},36000,{(2 << 30) + job * 99991},{1000.25 + job},accounting")
    return "\n".join(rows) + "\n"


def eventually(what, holds):
    deadline = time.monotonic() + 90
    while not holds():
        if time.monotonic() > deadline:
            raise AssertionError(f"never came true: {what}")
        time.sleep(0.1)


class ServerTest(unittest.TestCase):
    """Has a store with history, and a token for each role. carol coordinates physics."""

    def setUp(self):
        self.home = Path(tempfile.mkdtemp(prefix="jobfit-test-"))
        self.addCleanup(shutil.rmtree, self.home)
        self.environment = {"HOME": str(self.home), "TZ": "UTC", "PATH": f"{self.home}:/usr/bin:/bin",
                            "JOBFIT_MUNGE_SOCKET": str(self.home / "munge.socket"),
                            "JOBFIT_SERIES_DAYS": "100000"}
        self.db = self.new_store("site.db")
        self.local("import", "-", input=history())
        self.tokens = {
            role: self.local("token", "create", "--role", role, *words).strip()
            for role, words in zip(ROLES, [["alice"], ["carol", "--account", "physics"], ["boss"],
                                           ["nodes"], ["planner"]])}
        (self.home / "job.sh").write_text(SCRIPT)
        self.tls = None

    def new_store(self, name):
        if not POSTGRES:
            return str(self.home / name)
        self.need(subprocess.run([POSTGRES_LAB, "check"]).returncode == 0, "PostgreSQL")
        url = subprocess.check_output([POSTGRES_LAB, "create"], text=True).strip()
        self.addCleanup(subprocess.check_call, [POSTGRES_LAB, "drop", url])
        return url

    def need(self, present, what):
        if not present:
            (self.fail if os.environ.get("JOBFIT_NO_SKIP") == "1" else self.skipTest)(f"needs {what}")

    def run_jobfit(self, *words, input="", before=(), **variables):
        return subprocess.run([*before, PROGRAM, *words], input=input, text=True, capture_output=True,
                              cwd=self.home, env=self.environment | variables, timeout=120)

    def output(self, *words, **options):
        done = self.run_jobfit(*words, **options)
        self.assertEqual(done.returncode, 0, done.stderr)
        return done.stdout

    def local(self, *words, **options):
        return self.output("--db", self.db, *words, **options)

    def remote(self, role, *words, **options):
        return self.output("--server", self.url, *words, JOBFIT_TOKEN=self.tokens[role], **options)

    def start(self, words, **options):
        process = subprocess.Popen(words, cwd=self.home, text=True, **options)
        self.addCleanup(process.communicate)
        self.addCleanup(process.kill)
        return process

    def serve(self, *words, before=(), sync=False, **variables):
        """Starts a server, which `call` and `remote` then use."""
        flags = ["--db", self.db, "--json", "--listen", "127.0.0.1:0", *([] if sync else ["--no-sync"])]
        server = self.start([*before, PROGRAM, "serve", *flags, *words], stdout=subprocess.PIPE,
                            env=self.environment | variables)
        self.url = json.loads(server.stdout.readline())["url"]
        return server

    def serve_stand_in(self, handler):
        """Answers on loopback with a class of http.server until the test ends. Returns the URL."""
        server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        self.addCleanup(server.server_close)
        self.addCleanup(server.shutdown)
        return f"http://127.0.0.1:{server.server_port}"

    def write_program(self, name, commands):
        """A shell script, which comes first in jobfit's PATH. Returns its path."""
        path = self.home / name
        path.write_text(f"#!/bin/sh\n{commands}\n")
        path.chmod(0o755)
        return path

    def submit_as_advised(self, job):
        """Has alice submit job.sh with --apply, and waits for its record. Returns sbatch's arguments."""
        self.write_program("sbatch", f'echo "$@" >calls; echo Submitted batch job {job}')

        def is_applied():
            self.remote("user", "sbatch", "--apply", "job.sh")
            return "--mem=" in (self.home / "calls").read_text()
        # On a loaded machine the advice may come too late, and the job then goes as written.
        eventually("the advice is taken", is_applied)
        eventually("the advice is logged", lambda: "advice.applied" in self.local("audit"))
        return (self.home / "calls").read_text()

    def start_munge(self):
        """Returns its socket."""
        self.need(shutil.which("munge"), "MUNGE")
        socket = self.environment["JOBFIT_MUNGE_SOCKET"]
        key = self.home / "munge.key"
        key.write_bytes(os.urandom(64))
        key.chmod(0o600)
        self.start(["/usr/sbin/munged", "--foreground", "--force", f"--socket={socket}", f"--key-file={key}",
                    f"--pid-file={self.home}/munge.pid", f"--seed-file={self.home}/munge.seed"],
                   stderr=subprocess.DEVNULL)
        eventually("munged is up", Path(socket).exists)
        return socket

    def make_certificate(self):
        """Returns the flags for `serve`."""
        subprocess.run(["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256",
                        "-nodes", "-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1",
                        "-keyout", "key.pem", "-out", "site.pem"], cwd=self.home, check=True,
                       capture_output=True)
        self.tls = ssl.create_default_context(cafile=self.home / "site.pem")
        return ["--certificate", "site.pem", "--key", "key.pem"]

    def connect(self):
        place = self.url.split("//")[1]
        connection = (http.client.HTTPSConnection(place, timeout=90, context=self.tls) if self.tls
                      else http.client.HTTPConnection(place, timeout=90))
        self.addCleanup(connection.close)
        return connection

    def call(self, role, path, method="GET", body=None, **headers):
        """`role` is a key of `tokens`, or None."""
        if role:
            headers["Authorization"] = "Bearer " + self.tokens[role]
        connection = self.connect()
        connection.request(method, path, json.dumps(body) if isinstance(body, dict) else body, headers)
        response = connection.getresponse()
        endless = response.headers["Content-Type"] == "text/event-stream"
        answer = Answer(response.status, response.headers, b"" if endless else response.read())
        connection.close()
        return answer

    def stored(self):
        """All the store's bytes."""
        return (subprocess.check_output(["pg_dump", self.db]) if POSTGRES
                else b"".join(path.read_bytes() for path in self.home.glob("site.db*")))

    def sql(self, statement):
        if POSTGRES:
            subprocess.check_call(["psql", "-qX", self.db, "-c", statement])
        else:
            with sqlite3.connect(self.db, timeout=30) as database:
                database.execute(statement)
            database.close()
