"""Another process holds the store's lock."""
import subprocess
import time

from delivery import DeliveryTest
from harness import PROGRAM, eventually, history


class Locks(DeliveryTest):
    def start_jobfit(self, *words):
        return self.start([PROGRAM, "--db", self.db, *words], env=self.environment, stdout=subprocess.PIPE,
                          stderr=subprocess.STDOUT)

    def assert_ends_well(self, process):
        """It waits 30 s for a lock, which on a loaded machine may pass."""
        said = process.stdout.read()
        if process.wait() != 0:
            self.assertIn("locked by another process", said)
            self.output(*process.args[1:])

    def test_work_waits_for_the_lock_and_is_done_once(self):
        (self.home / "more.csv").write_text(history(200, 1001))
        reference = self.copy_of(self.db)
        self.output("--db", reference, "import", "more.csv")
        self.start_agent()

        with self.locked(against_readers=True):
            waiting = [self.start_jobfit(*words) for words in [["import", "more.csv"], ["report"]]]
            time.sleep(self.random.uniform(0.3, 1))
            self.assertNotIn(0, [process.poll() for process in waiting])
        for process in waiting:
            self.assert_ends_well(process)

        self.serve()
        self.await_sample_after(0)
        with self.locked():
            refusals = self.refusals
            importing = self.start_jobfit("import", "more.csv")
            self.assertEqual(self.call("admin", "/api/v1/tokens", "POST", {"name": "unmade"}).status, 503)
            eventually("the server refuses samples", lambda: self.refusals > refusals)
            self.assertIn("261 jobs", self.local("report"))
        self.assert_ends_well(importing)
        self.assertNotIn("unmade", self.remote("admin", "token", "list"))
        self.assertTrue(self.whole_jobs() == self.whole_jobs(reference))
        self.assert_all_delivered()
