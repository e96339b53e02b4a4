"""The base of the fault tests: the seed, the faults themselves, and what a whole store is."""
import ctypes
import glob
import json
import os
import random
import re
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from collections import Counter
from contextlib import closing, contextmanager
from pathlib import Path

import stores
from harness import POSTGRES, ServerTest

SEED = os.environ.get("JOBFIT_FAULT_SEED", "1")
ROUNDS = int(os.environ.get("JOBFIT_FAULT_ROUNDS", "3"))
# CTest shows it only if a test fails.
print(f"JOBFIT_FAULT_SEED={SEED} JOBFIT_FAULT_ROUNDS={ROUNDS}", file=sys.stderr)

# The system call that carries a store's data.
STORE_WRITE = "sendto" if POSTGRES else "pwrite64"
WRITES = "pwrite64,fdatasync,fsync,ftruncate,unlink,sendto,write"
CLONE_NEWNS = 0x20000
DAY = 86400


def traced(calls, output):
    """With -D, the program itself is the test's child."""
    return ["strace", "-D", "-f", "-qq", "-o", str(output), "-e", f"trace={calls}"]


def killed_at(call, count):
    """Words before a command, which gets SIGKILL as one of its threads makes that call that often.

    Unlike a timer, it lands within the work however loaded the machine is."""
    return [*traced(call, os.devnull), "-e", f"inject={call}:signal=KILL:when={count}"]


class Clock:
    """The time of day for processes that have its `variables`. The machine's own is never set."""

    def __init__(self, test):
        libraries = glob.glob("/usr/lib/*/faketime/libfaketimeMT.so.1")
        test.need(libraries, "libfaketime")
        self.file = test.home / "clock"
        self.variables = {"LD_PRELOAD": libraries[0], "FAKETIME_TIMESTAMP_FILE": str(self.file),
                          "FAKETIME_NO_CACHE": "1", "FAKETIME_DONT_FAKE_MONOTONIC": "1", "NO_FAKE_STAT": "1",
                          "FAKETIME_FORCE_MONOTONIC_FIX": "0", "FAKETIME_DISABLE_SHM": "1"}
        self.step_to(0)

    def step_to(self, offset):
        """In seconds from the true time."""
        self.file.with_suffix(".new").write_text(f"{offset:+d}\n")
        self.file.with_suffix(".new").rename(self.file)


class Disk:
    """A small file system, which only this process and its later children can see."""

    def __init__(self, test, size):
        test.need(ctypes.CDLL(None).unshare(CLONE_NEWNS) == 0, "the right to make a mount namespace")
        subprocess.check_call(["mount", "--make-rprivate", "/"])
        self.path = Path(tempfile.mkdtemp(prefix="jobfit-disk-"))
        test.addCleanup(self.path.rmdir)
        subprocess.check_call(["mount", "-t", "tmpfs", "-o", f"size={size},mode=755", "tmpfs", self.path])
        test.addCleanup(subprocess.check_call, ["umount", "--lazy", self.path])

    def fill(self, spare=0):
        """Takes all but `spare` bytes of what is free."""
        with open(self.path / "ballast", "ab", buffering=0) as ballast:
            try:
                while True:
                    ballast.write(bytes(1 << 20))
            except OSError:
                ballast.truncate(max(ballast.tell() - spare, 0))

    @contextmanager
    def full(self, spare=0):
        self.fill(spare)
        try:
            yield
        finally:
            (self.path / "ballast").unlink()


class FaultTest(ServerTest):
    def setUp(self):
        super().setUp()
        self.need(shutil.which("strace"), "strace")
        self.random = random.Random(f"{SEED} {self.id()}")
        self.stores_made = 0

    def blank_store(self):
        self.stores_made += 1
        return self.new_store(f"store-{self.stores_made}.db")

    def copy_of(self, source, store=None):
        """As an admin is told to back up, and to restore."""
        store = store or self.blank_store()
        if POSTGRES:
            dump = subprocess.check_output(["pg_dump", "--format=custom", source])
            subprocess.run(["pg_restore", "--no-owner", "--single-transaction", "--dbname", store],
                           input=dump, check=True)
        else:
            self.output("backup", "--db", source, store)
        return store

    def store_of_schema(self, version):
        path = str(self.home / f"schema-{version}.db")
        stores.unpack_fixture(version, path)
        if not POSTGRES:
            return path
        store = self.blank_store()
        stores.copy_to_postgres(path, store)
        return store

    def whole_jobs(self, store=None):
        """Asserts that the store opens whole, and returns its jobs as CSV."""
        store = store or self.db
        # jobfit comes first, so that any recovery is its own.
        jobs = self.output("--db", store, "export")
        report = json.loads(self.output("--db", store, "report", "--json"))
        self.assertEqual(report["total"]["jobs"], jobs.count("\n") - 1)
        self.assertEqual(stores.damage_in(store), [])
        verified = self.run_jobfit("--db", store, "audit", "--verify")
        self.assertRegex(verified.stdout + verified.stderr, "The chain is whole|audit log of .* is empty")
        return jobs

    def writes_of(self, *words):
        """Runs jobfit undisturbed. Returns how often it, or its busiest thread, made each call."""
        self.output(*words, before=traced(WRITES, self.home / "trace"))
        made = Counter(re.findall(r"^(\d+) +(\w+)\(", (self.home / "trace").read_text(), re.M))
        return {call: max(count for (_, name), count in made.items() if name == call) for _, call in made}

    def kill_amid(self, writes, *words, early=False):
        """Kills jobfit at one of those calls. If `early`, it has begun and cannot have committed."""
        call = STORE_WRITE if early else self.random.choice(sorted(writes))
        low, high = (writes[call] // 4, writes[call] // 2) if early else (1, writes[call])
        count = self.random.randint(low, high)
        done = self.run_jobfit(*words, before=killed_at(call, count))
        print(f"\n{words[-1]}: {call} {count} of {writes[call]}: exit {done.returncode}", file=sys.stderr)
        # The number of calls can differ a little from run to run.
        self.assertIn(done.returncode, [-9] if early else [-9, 0], done.stderr)

    @contextmanager
    def locked(self, against_readers=False):
        """This process holds the store's lock. SQLite gives the stronger only while no other has it open."""
        if not POSTGRES:
            with closing(sqlite3.connect(self.db, timeout=90)) as holder:
                if against_readers:
                    holder.execute("PRAGMA locking_mode = EXCLUSIVE")
                holder.execute("BEGIN EXCLUSIVE")
                yield
            return
        names = ", ".join(stores.tables_of(self.db))
        lock = f"; LOCK TABLE {names}" if against_readers else ""
        with subprocess.Popen(["psql", "-qXAt", self.db], stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                              text=True) as holder:
            # The number is the writers' lock, which every release shares.
            print(f"BEGIN; SELECT pg_advisory_xact_lock({0x6a6f62666974}){lock}; SELECT 'held';",
                  file=holder.stdin, flush=True)
            self.assertIn("held\n", holder.stdout)
            yield

    def has_run(self, task):
        """The server has done that background task."""
        return f'success_timestamp_seconds{{task="{task}"}}' in self.call("feed", "/metrics").body.decode()
