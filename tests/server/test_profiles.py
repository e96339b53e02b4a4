"""Profiles through the server: who may put and get them, how they arrive, and when they go."""
import json
import time

from harness import PROFILE, ServerTest, eventually

PATH = "/api/v1/jobs/1/profiles"


class Profiles(ServerTest):
    def test_only_the_owner_puts_and_sees_them(self):
        self.serve()
        self.tokens["bob"] = self.local("token", "create", "bob").strip()
        self.assertEqual(self.call("bob", PATH, "PUT", PROFILE).status, 404)
        self.assertEqual(self.call("bob", "/api/v1/jobs/2/profiles", "PUT", PROFILE).status, 400)
        self.assertEqual(self.call("user", PATH, "PUT", PROFILE[:-9]).status, 400)
        self.assertEqual(self.call("user", PATH).json["profiles"], [])
        for _ in range(2):
            self.assertTrue(self.call("user", PATH, "PUT", PROFILE).json["job_ended"])
        self.assertEqual([each["rank"] for each in self.call("user", PATH).json["profiles"]], [3])
        self.assertEqual(self.call("user", PATH).json["job_start"], 1700000600)
        self.assertEqual(self.call("user", PATH + "?rank=4").status, 400)
        for part in ["", "/flame", "/data"]:
            self.assertEqual(self.call("bob", PATH + part).status, 404)
        self.assertRegex(self.remote("user", "show", "1"),
                         r"From 0.0 s to 4.0 s it waited on I/O with its GPU idle\n"
                         r" +100% in load_batch at data.py:88")
        self.assertNotIn("load_batch", self.remote("coordinator", "show", "1"))
        self.remote("user", "profile", "--job", "1", "--folded", "stacks")
        self.assertIn(":9);load_batch (/home/alice/data.py:88) 400\n", (self.home / "stacks").read_text())

        flame = self.call("user", PATH + "/flame?from=1700000603&until=1700000606").json
        self.assertEqual([(flame["lines"][node["line"]]["function"], node["caller"],
                           node["io_s"], node["running_s"]) for node in flame["nodes"]],
                         [("<module>", None, 1, 2), ("load_batch", 0, 1, 0), ("step", 0, 0, 2)])

    def test_they_expire_with_series(self):
        first = self.serve()
        self.call("user", PATH, "PUT", PROFILE)
        self.assertEqual(len(self.call("user", PATH).json["profiles"]), 1)
        first.kill()
        self.serve(JOBFIT_SERIES_DAYS="1")
        eventually("it has expired", lambda: self.call("user", PATH).json["profiles"] == [])

    def test_one_is_sent_at_the_end_or_else_by_sync(self):
        self.serve()
        job = {"SLURM_CLUSTER_NAME": "lab", "SLURMD_NODENAME": "n1", "SLURM_PROCID": "0"}
        command = ["profile", "--", "/usr/bin/python3", "-c", "import time; time.sleep(1)"]
        self.remote("user", *command, SLURM_JOB_ID="901", **job)
        start = int(time.time()) - 3600
        self.local("import", "-", input="id,user,name,cluster,node_list,submit,start,end,state\n" + "".join(
            f"{id},alice,fold,lab,n1,{start},{start},,RUNNING\n" for id in [901, 902]))
        self.remote("user", *command, SLURM_JOB_ID="902", **job)

        def counts():
            return [len(self.call("user", f"/api/v1/jobs/{id}/profiles").json["profiles"])
                    for id in [901, 902]]
        self.assertEqual(counts()[0], 0)
        eventually("the second has come", lambda: counts()[1] == 1)
        self.assertGreaterEqual(json.loads(self.remote("user", "sync", "--json"))["profiles_sent"], 1)
        self.assertEqual(counts(), [1, 1])
        self.assertEqual(json.loads(self.remote("user", "sync", "--since=1d", "--json"))["profiles_sent"], 0)
        self.assertEqual(list(self.home.glob(".local/share/jobfit/spool/profile-*")), [])
