"""A full disk under the store, and under the agent's spool."""
import os
import subprocess
import time
import unittest
from unittest import mock

from delivery import DeliveryTest
from harness import POSTGRES, POSTGRES_LAB, eventually, history
from seeded import ROUNDS, Disk

NO_SPACE = "(?i)no space"


class Store(DeliveryTest):
    def setUp(self):
        super().setUp()
        self.disk = Disk(self, "128M" if POSTGRES else "16M")
        if not POSTGRES:
            self.db = self.copy_of(self.db, str(self.disk.path / "site.db"))
            return
        # A server of its own, since the disk is under all its databases.
        with mock.patch.dict(os.environ, POSTGRES_LAB_DIR=str(self.disk.path / "postgres")):
            self.addCleanup(subprocess.check_call, [POSTGRES_LAB, "down"], env=dict(os.environ))
            subprocess.check_call([POSTGRES_LAB, "up"])
            url = subprocess.check_output([POSTGRES_LAB, "create"], text=True).strip()
        self.db = self.copy_of(self.db, url)

    def import_on_a_full_disk(self, spare, text):
        before = self.whole_jobs()
        with self.disk.full(spare):
            done = self.run_jobfit("--db", self.db, "import", "-", input=text)
        self.assertEqual(done.returncode, 1, done.stderr)
        self.assertRegex(done.stderr, NO_SPACE)
        self.assertTrue(self.whole_jobs() == before)

    def test_nothing_is_acknowledged_that_did_not_fit(self):
        reference = self.copy_of(self.db)
        text = history(3000, 1001)
        for turn in range(ROUNDS):
            # Those jobs take over 600 kB.
            self.import_on_a_full_disk(self.random.randrange(300_000) if turn else 0, text)

        self.serve()
        self.start_agent()
        self.await_sample_after(0)
        refusals = self.refusals

        def is_refusing():
            # Each look is an entry of the audit log, which uses up the room that the files have.
            self.disk.fill()
            self.call("admin", "/api/v1/jobs?search=" + "x" * 200)
            return self.refusals > refusals
        with self.disk.full():
            eventually("the server refuses samples", is_refusing)
        for store in [self.db, reference]:
            self.output("--db", store, "import", "-", input=text)
        self.assertTrue(self.whole_jobs() == self.whole_jobs(reference))
        self.assert_all_delivered()

    @unittest.skipIf(POSTGRES, "pg_dump makes its backups")
    def test_a_backup_that_does_not_fit_leaves_nothing(self):
        copy = self.disk.path / "copy.db"
        before = set(self.disk.path.iterdir())
        with self.disk.full(self.random.randrange(300_000)):
            done = self.run_jobfit("backup", "--db", str(self.home / "site.db"), str(copy))
        self.assertEqual((done.returncode, set(self.disk.path.iterdir())), (1, before))
        self.assertIn(f"cannot write {copy}: No space left on device", done.stderr)


@unittest.skipIf(POSTGRES, "the store plays no part")
class Spool(DeliveryTest):
    def test_samples_wait_in_memory(self):
        disk = Disk(self, "1M")
        self.spool = disk.path / "spool"
        self.serve()
        url = self.url
        self.start_agent()
        self.await_sample_after(0)
        outages = []
        for turn in range(ROUNDS):
            with disk.full():
                began = time.time()
                if turn == 0 or self.random.random() < 0.5:
                    self.url, refusals = None, self.refusals
                    eventually("pushes fail", lambda: disk.fill() or self.refusals > refusals + 2)
                    outages.append((began, time.time()))
                    self.url = url
                # Whatever the agent frees is taken from it.
                moment = time.time() + 0.5
                eventually("samples arrive all the same", lambda: disk.fill() or max(self.times()) > moment)
        eventually("the spool is written again", lambda: any(self.spool.glob("*.spool")))
        times = self.assert_all_delivered()
        self.assertTrue(any(began < at < ended for at in times for began, ended in outages))
