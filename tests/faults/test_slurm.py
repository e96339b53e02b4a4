"""Faults beside a real Slurm. It runs inside the lab, as root."""
import json
import signal
import subprocess
import time
import uuid
from contextlib import contextmanager
from pathlib import Path

import stores
from harness import POSTGRES, PROGRAM, eventually
from seeded import DAY, ROUNDS, Clock, Disk, FaultTest, killed_at

SCRIPT = "#!/bin/sh\n#SBATCH -J fit -c 1 --mem=2G -t 50 -o /dev/null\ntrue\n"


def slurm(*words):
    return subprocess.check_output(words, text=True, cwd="/tmp")


class LabTest(FaultTest):
    def setUp(self):
        super().setUp()
        self.addCleanup(slurm, "scancel", "--user=root")
        (self.home / "fit.sh").write_text(SCRIPT)

    def add_runs_of_fit(self):
        """Enough that there is advice for fit.sh."""
        rows = "id,user,name,submit,start,end,state,cpus,mem_request_bytes,time_limit_s,mem_peak_bytes\n"
        for run in range(40):
            start = int(time.time()) - DAY + run
            rows += (f"{800000 + run},root,fit,{start},{start},{start + 100},COMPLETED,1,{2 << 30},3000,"
                     f"{(200 + run) << 20}\n")
        self.local("import", "-", input=rows)

    def run_job(self):
        """Returns its id once accounting has its end."""
        job = slurm("sbatch", "--parsable", "--mem=100M", "-o", "/dev/null", "--wrap", "true").strip()
        eventually("it has ended", lambda: "COMPLETED" in slurm("sacct", "-nXj", job, "-o", "state"))
        # A short job's end may come first, and no query by time finds it without this.
        eventually("it was eligible", lambda: "Unknown" not in slurm("sacct", "-nXj", job, "-o", "eligible"))
        return job


class Submissions(LabTest):
    def setUp(self):
        super().setUp()
        self.add_runs_of_fit()

    def submit(self, before=(), **variables):
        """Asserts that Slurm got the job once. Returns its id, and whether that was as advised."""
        mark = uuid.uuid4().hex
        job = self.output("sbatch", "--apply", "--parsable", "--hold", f"--comment={mark}", "fit.sh",
                          before=before, **{"JOBFIT_DB": self.db} | variables).strip()
        queued = [line.split() for line in slurm("squeue", "-ho", "%k %i %m %l").splitlines() if mark in line]
        self.assertEqual([fields[1] for fields in queued], [job])
        slurm("scancel", job)
        return job, queued[0][2:] != ["2G", "50:00"]

    def assert_goes_as_written(self, **variables):
        self.assertFalse(self.submit(**variables)[1])

    def assert_is_advised_again(self, **variables):
        """On a loaded machine, advice may come too late for some tries."""
        advised = []
        eventually("advice is applied", lambda: advised.append(self.submit(**variables)) or advised[-1][1])
        eventually("it is on record, once", lambda: [advised[-1][0]] == [
            row["job_id"] for row in stores.tables_of(self.db)["submissions"]
            if row["job_id"] == advised[-1][0] and row["applied"]])
        self.whole_jobs()

    @contextmanager
    def newer_schema(self):
        self.sql("UPDATE jobfit_schema SET version = version + 1")
        yield
        self.sql("UPDATE jobfit_schema SET version = version - 1")

    def test_with_a_store_that_is_locked_or_newer(self):
        for fault in [self.locked(against_readers=True), self.locked(), self.newer_schema()]:
            with fault:
                self.assert_goes_as_written()
        self.assert_is_advised_again()

    def test_with_a_store_that_is_away_full_or_damaged(self):
        if POSTGRES:
            self.assert_goes_as_written(JOBFIT_DB=f"postgresql://jobfit@/away?host={self.home}")
            return
        disk = Disk(self, "8M")
        self.db = self.copy_of(self.db, str(disk.path / "site.db"))
        for turn in range(ROUNDS):
            with disk.full(self.random.randrange(150_000) if turn else 0):
                _, advised = self.submit(TMPDIR=str(disk.path))
            self.assertFalse(advised and turn == 0)
        whole = Path(self.copy_of(self.db)).read_bytes()
        for _ in range(ROUNDS):
            place = self.random.randrange(len(whole) - 65536)
            damaged = Path(self.blank_store())
            damaged.write_bytes(whole[:place] + self.random.randbytes(65536) + whole[place + 65536:])
            self.submit(JOBFIT_DB=str(damaged))
        self.assert_is_advised_again()

    def test_with_an_adviser_that_is_killed(self):
        # Only the adviser makes these calls: on PostgreSQL, as it connects.
        for turn in range(ROUNDS):
            kill = ("getsockopt", 1) if POSTGRES else ("pwrite64", self.random.randint(1, 30) if turn else 1)
            _, advised = self.submit(before=killed_at(*kill))
            self.assertFalse(advised and turn == 0)
        self.assert_is_advised_again()

    def test_with_a_clock_that_steps(self):
        clock = Clock(self)
        for turn in range(ROUNDS):
            clock.step_to((1 if turn % 2 else -1) * self.random.randint(60, 4000 * DAY))
            self.submit(**clock.variables)
        self.assert_is_advised_again()

    def test_with_a_server_that_hangs_or_is_dead(self):
        token = self.local("token", "create", "root").strip()
        server = self.serve()
        through = {"JOBFIT_SERVER": self.url, "JOBFIT_TOKEN": token}
        server.send_signal(signal.SIGSTOP)
        self.assert_goes_as_written(**through)
        server.send_signal(signal.SIGCONT)
        self.assert_is_advised_again(**through)
        server.kill()
        server.wait()
        self.assert_goes_as_written(**through)


class Following(LabTest):
    def setUp(self):
        super().setUp()
        # The lab may give its jobs the ids of the made-up ones.
        self.db = self.blank_store()
        self.clock = Clock(self)

    def test_sync_misses_no_job_when_the_clock_is_set_back(self):
        def sync_at(offset, *words):
            self.clock.step_to(offset)
            self.local("sync", "--user", "root", "--no-train", *words, **self.clock.variables)
        sync_at(self.random.randint(2 * DAY, 9 * DAY), "--since", "1h")
        job = self.run_job()
        # Set back, and by the next sync three hours have passed.
        sync_at(3 * 3600)
        self.assertEqual([row["id"] for row in stores.tables_of(self.db)["jobs"]].count(job), 1)

    def events(self):
        return json.loads(self.local("events", "--json"))["events"]

    def test_the_feed_tells_each_event_once_through_steps_and_kills(self):
        def serve():
            return self.start([PROGRAM, "serve", "--db", self.db, "--listen", "127.0.0.1:0"],
                              env=self.environment | self.clock.variables | {"JOBFIT_QUEUE_INTERVAL": "1"},
                              stdout=subprocess.DEVNULL)

        def polls():
            return sum(row["polls"] for row in stores.tables_of(self.db)["feed"])

        def kinds(job):
            return [event["event"] for event in self.events() if event["job"]["id"] == job]
        self.local("sync", "--no-train", "--no-scripts", "--since", "1h")
        self.clock.step_to(self.random.randint(200, 500))
        server = serve()
        eventually("it has polled", polls)
        self.clock.step_to(0)
        first = polls()
        eventually("it has polled since", lambda: polls() > first + 1)
        jobs = []
        for _ in range(2):
            backup = self.copy_of(self.db)
            jobs.append(self.run_job())
            time.sleep(self.random.uniform(0, 1))
            server.kill()
            server.wait()
            server = serve()
            eventually("its end is told", lambda: "ended" in kinds(jobs[-1]))
        self.assertEqual([kinds(job) for job in jobs], 2 * [["submitted", "started", "ended"]])
        cursors = [event["cursor"] for event in self.events()]
        self.assertEqual(cursors, list(range(1, len(cursors) + 1)))
        # A reader that is ahead of a restored store is told so.
        self.assertIn("take a snapshot", self.run_jobfit("--db", backup, "events", "--after",
                                                         str(cursors[-1])).stderr)
