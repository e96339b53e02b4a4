"""Backup and restore, as the admin's guide has them."""
import json
import time
import unittest
from pathlib import Path

import stores
from delivery import DeliveryTest
from harness import POSTGRES, eventually, history
from seeded import ROUNDS, FaultTest


class Restore(DeliveryTest):
    def test_a_live_store_is_copied_whole_and_restored(self):
        server = self.serve()
        self.start_agent()
        for _ in range(ROUNDS):
            self.await_sample_after(time.time())
            acknowledged = self.times()
            backup = self.copy_of(self.db)
            self.assertEqual(self.whole_jobs(backup), self.local("export"))

        self.tokens["later"] = self.local("token", "create", "bob").strip()
        self.local("token", "revoke", self.tokens["user"].split("_")[1])
        head = json.loads(self.local("audit", "--verify", "--json"))["head"]
        moment = time.time()
        self.await_sample_after(moment)
        lost = [at for at in self.times() if at > moment]
        # Only when the next has come has the agent surely let go of those.
        self.await_sample_after(time.time())
        self.kill_server(server)
        outage = time.time()
        eventually("the agent keeps samples", lambda: self.spooled_after(outage))
        restored = time.time()

        if POSTGRES:
            self.db = self.copy_of(backup)
        else:
            Path(self.db).rename(self.home / "old.db")
            self.assertIn("site.db-wal is left of another store",
                          self.run_jobfit("backup", "--db", backup, self.db).stderr)
            Path(self.db + "-wal").rename(self.home / "old.db-wal")
            self.copy_of(backup, self.db)
        self.serve()
        self.await_sample_after(restored)
        times = self.times()
        self.assertEqual(times[:len(acknowledged)], acknowledged)
        self.assertEqual(set(times) & set(lost), set())
        self.assertTrue(any(outage < at < restored for at in times))
        self.assertEqual([self.call(name, "/api/v1/me").status for name in ["later", "user"]], [401, 200])
        self.assertEqual(self.run_jobfit("--db", self.db, "audit", "--expect", head).returncode, 1)
        self.whole_jobs()

    def spooled_after(self, moment):
        return any(segment.stat().st_mtime > moment + 0.5 for segment in self.spool.glob("*.spool"))


class Command(FaultTest):
    def refusal(self, store, file="copy.db", **variables):
        before = set(self.home.iterdir())
        done = self.run_jobfit("backup", file, JOBFIT_DB=store, **variables)
        self.assertEqual((done.returncode, set(self.home.iterdir())), (1, before))
        return done.stderr

    @unittest.skipUnless(POSTGRES, "this run is on SQLite")
    def test_postgres_is_left_to_pg_dump(self):
        self.assertIn("pg_dump --format=custom --file=copy.db", self.refusal(self.db))

    @unittest.skipIf(POSTGRES, "pg_dump makes its backups")
    def test_it_replaces_nothing_and_says_why_it_fails(self):
        (self.home / "link").symlink_to("nowhere")
        for name in ["job.sh", "link", "site.db", "."]:
            self.assertIn("replaces nothing", self.refusal(self.db, name))
        self.assertIn("No such file", self.refusal(self.db, "absent/copy.db"))
        self.assertIn("there is no store", self.refusal("absent.db"))
        self.assertIn("not a jobfit store", self.refusal("job.sh"))
        # A running server makes files beside its store at times of its own.
        server = self.serve()
        server.terminate()
        server.wait()
        self.assertIn("a server is set", self.refusal(self.db, JOBFIT_SERVER=self.url))

    @unittest.skipIf(POSTGRES, "pg_dump makes its backups")
    def test_an_old_store_is_copied_as_it_is_and_privately(self):
        old = self.store_of_schema(7)
        before = Path(old).read_bytes()
        copy = self.home / "file:it's a copy?.db"
        made = json.loads(self.output("backup", "--json", "--db", old, copy.name))
        self.assertEqual(made, {"version": 1, "file": copy.name, "size_bytes": copy.stat().st_size,
                                "schema_version": 7})
        self.assertEqual(copy.stat().st_mode & 0o777, 0o600)
        self.assertTrue(Path(old).read_bytes() == before)
        self.assertTrue(stores.tables_of(str(copy)) == stores.tables_of(old))

    @unittest.skipIf(POSTGRES, "pg_dump makes its backups")
    def test_a_killed_backup_leaves_a_whole_copy_or_none(self):
        writes = self.writes_of("backup", "--db", self.db, "reference.db")
        for turn in range(ROUNDS):
            copy = self.home / f"copy-{turn}.db"
            self.kill_amid(writes, "backup", "--db", self.db, copy.name, early=turn == 0)
            if copy.exists():
                self.assertNotEqual(turn, 0)
                self.assertTrue(stores.tables_of(str(copy)) == stores.tables_of(self.db))

    @unittest.skipIf(POSTGRES, "pg_dump makes its backups")
    def test_a_stopped_server_leaves_the_store_in_its_one_file(self):
        server = self.serve()
        self.local("import", "-", input=history(5, 1001))
        server.terminate()
        self.assertEqual(server.wait(), 0)
        copy = self.home / "copy.db"
        copy.write_bytes(Path(self.db).read_bytes())
        self.assertEqual(self.output("--db", str(copy), "export"), self.local("export"))
