"""What earlier releases have stored is opened whole, and what a later one has is left alone.

No fixture is ever made again. record_store.py writes the next.

    Store of schema    Written by
    2, 7, 9 and on     The release that had it. From 9 on, every table holds something.
    1, 3 to 6, 8       Its migrations, and then given the rows of fixtures 2 and 9 for its columns

The models of schemas 2 to 4 have format 1, and the later ones format 2.
"""
import json
import re
import shutil
import unittest

import stores
from delivery import JOB, DeliveryTest
from harness import BATCH, POSTGRES, eventually, history
from seeded import FaultTest

# The first that could be in PostgreSQL is 3.
OLDEST = 3 if POSTGRES else 1
DERIVED = ["jobfit_schema", "summaries"]


class Stores(FaultTest):
    def setUp(self):
        super().setUp()
        self.latest = stores.tables_of(self.db)["jobfit_schema"][0]["version"]

    def assert_keeps(self, old, new):
        for name in old.keys() - DERIVED:
            columns = old[name][0].keys() if old[name] else []
            kept = stores.in_order({column: row[column] for column in columns} for row in new[name])
            self.assertTrue(kept == old[name], name)

    def test_each_schema_has_a_fixture_that_is_upgraded_whole(self):
        schema = stores.schema_of(self.db)
        for version in range(OLDEST, self.latest + 1):
            with self.subTest(schema=version):
                self.assertTrue(stores.fixture_of(version).exists(), "write it with record_store.py")
                store = self.store_of_schema(version)
                old = stores.tables_of(store)
                self.assertEqual(old["jobfit_schema"], [{"version": version}])
                if version >= 9:
                    self.assertEqual([name for name, rows in old.items() if not rows], [])

                self.assertEqual(self.whole_jobs(store).count("\n") - 1, len(old["jobs"]))
                self.assert_keeps(old, stores.tables_of(store))
                # It differs if a migration was changed after its release.
                self.assertEqual(stores.schema_of(store), schema)
                advice = json.loads(self.output("--db", store, "advise", "--json", "--user",
                                                old["jobs"][0]["user"], "job.sh"))
                self.assertEqual(advice["model_version"], 1 if version > 1 else None)
                self.output("--db", store, "import", "-", input=history(1, 5000))

    def test_all_that_a_full_store_holds_can_be_read_after_an_upgrade(self):
        for version in range(9, self.latest + 1):
            self.db = self.copy_of(self.store_of_schema(version))
            self.tokens["admin"] = self.local("token", "create", "--role", "admin", "heir").strip()
            job = next(row["id"] for row in stores.tables_of(self.db)["jobs"] if row["name"] == "idle")
            for words, text in [(["show", job, "--script"], "sleep 600"),
                                (["show", "train"], "ml/torch:2"), (["site"], "2g.10gb:2"),
                                (["token", "list"], "planner"), (["audit"], "advice.applied")]:
                self.assertIn(text, self.local(*words))
            # The fixtures grow old.
            self.serve(JOBFIT_EVENTS_DAYS="100000")
            for path, text in [("jobs/1/series?submit=1700000600", '"samples":51'),
                               ("jobs/1/profiles?submit=1700000600", "load_batch"),
                               (f"jobs/{job}/series", "GPU-a"),
                               ("events", "gpu_unused"), ("snapshot", '"n2"'), ("nodes/n2", "A100"),
                               ("model", '"computed_at"')]:
                self.assertIn(text, self.call("admin", "/api/v1/" + path).body.decode(), path)

    def state(self):
        if POSTGRES:
            return stores.schema_of(self.db), stores.tables_of(self.db)
        return {path.name: path.read_bytes() for path in self.home.glob("site.db*")}

    def test_a_newer_store_is_refused_untouched(self):
        self.sql("UPDATE jobfit_schema SET version = version + 1")
        before = self.state()
        self.assertTrue(POSTGRES or list(before) == ["site.db"])
        for words in [["report"], ["export"], ["advise", "job.sh"], ["events"], ["audit", "--verify"],
                      ["import", "-"], ["train"], ["sync"], ["token", "create", "bob"], ["doctor"],
                      ["serve", "--no-sync", "--listen", "127.0.0.1:0"],
                      *([] if POSTGRES else [["backup", "copy.db"]])]:
            done = self.run_jobfit("--db", self.db, *words, input=history())
            self.assertEqual(done.returncode, 1, words)
            self.assertIn("upgrade jobfit", done.stdout + done.stderr, words)
            self.assertTrue(self.state() == before, words)

    def test_a_running_server_rewrites_no_job_once_a_later_release_has_migrated(self):
        self.serve()
        eventually("it is at work", lambda: self.has_run("join"))
        self.sql("UPDATE jobfit_schema SET version = version + 1")
        jobs = stores.tables_of(self.db)["jobs"]
        # These samples would give job 1 a new peak.
        self.call("agent", "/api/v1/series", "POST", BATCH)
        eventually("the join is refused", lambda: re.search(
            rb'task_failures_total{task="join"} [1-9]', self.call("feed", "/metrics").body))
        self.assertEqual(stores.tables_of(self.db)["jobs"], jobs)
        self.assertEqual(self.call(None, "/healthz").status, 503)


@unittest.skipIf(POSTGRES, "the store plays no part")
class Spools(DeliveryTest):
    """Of format 1, as a release left them."""

    def test_that_of_a_killed_agent_is_delivered_and_its_stream_ended(self):
        shutil.copytree(stores.FIXTURES / "spool-1/agent", self.spool)
        shutil.rmtree(self.node.folder / "cgroup/system.slice")
        self.db = self.blank_store()
        self.local("import", "-", input="id,user,node_list,submit,start,end,state\n"
                                        f"{JOB},alice,n1,1798234590,1798234590,1798234703,COMPLETED\n")
        self.make_tokens()
        self.serve()
        self.start_agent()

        def nodes():
            return self.call("admin", f"/api/v1/jobs/{JOB}/series").json["nodes"]
        eventually("the stream has ended", lambda: any(node["ended"] for node in nodes()))
        self.assertEqual([(node["samples"], max(node["memory_bytes"])) for node in nodes()], [(7, 1 << 30)])

    def test_those_of_a_run_and_its_profile_are_collected(self):
        spool = self.home / ".local/share/jobfit/spool"
        shutil.copytree(stores.FIXTURES / "spool-1/user", spool, copy_function=shutil.copyfile)
        self.local("run", "--", "true")
        self.assertRegex(self.local("show", "run-60351a5d"), "(?s)COMPLETED.*in spin at spin.py:4")
        self.assertEqual(list(spool.glob("*.spool")), [])
