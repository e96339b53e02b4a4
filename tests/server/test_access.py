"""Who sees what, how they prove who they are, and the record of it."""
import json
import os
import pwd
import subprocess

from harness import BATCH, SCRIPT, ServerTest


class Visibility(ServerTest):
    def seen(self, role, query=""):
        jobs = self.call(role, "/api/v1/jobs" + query).json["jobs"]
        return sorted({(job["user"], job["account"]) for job in jobs})

    def test_users_see_their_own_and_coordinators_their_accounts(self):
        self.serve()
        self.call("agent", "/api/v1/series", "POST", BATCH)
        self.assertEqual(self.seen("user"), [("alice", "physics")])
        self.assertEqual(self.seen("user", "?user=bob&account=biology"), [])
        self.assertEqual(self.seen("coordinator"),
                         [("alice", "physics"), ("carol", "biology"), ("carol", "physics")])
        self.assertEqual(len(self.seen("admin")), 4)
        for role, jobs in [("user", 15), ("coordinator", 45)]:
            self.assertEqual(self.call(role, "/api/v1/report").json["total"]["jobs"], jobs)
            for path in ["/api/v1/report", "/api/v1/export"]:
                self.assertNotIn(b"bob", self.call(role, path).body)
            for tail in ["", "/phases", "/series"]:
                hidden, absent = (self.call(role, f"/api/v1/jobs/{job}{tail}") for job in [42, 99])
                self.assertEqual((hidden.status, hidden.body.replace(b"42", b"99")), (404, absent.body))

    def test_evidence_is_only_of_jobs_that_the_caller_may_see(self):
        self.tokens["other"] = self.local("token", "create", "--role", "coordinator", "erin",
                                          "--account", "physics").strip()
        self.serve()

        def ask(role, user):
            return self.call(role, f"/api/v1/advice?user={user}", "POST", {"script": SCRIPT})

        self.assertEqual([ask("user", "bob").status, ask("other", "bob").status], [403, 403])
        self.assertIn("30 runs", ask("admin", "carol").json["evidence"][0])
        self.assertIn("15 runs of 'fold' with this request (latest 59, 55, 51)",
                      ask("other", "carol").json["evidence"][0])
        self.assertEqual(self.call("user", "/api/v1/site?user=bob").status, 403)


class Identity(ServerTest):
    def test_a_token_makes_none_that_outlasts_it(self):
        self.serve()
        brief = json.loads(self.local("token", "create", "--json", "--role", "admin", "--expires", "1h", "b"))
        self.tokens["brief"] = brief["token"]
        made = json.loads(self.remote("brief", "token", "create", "--json", "--role", "admin", "c"))
        self.assertEqual(made["expires"], brief["expires"])

    def test_a_token_is_stored_hashed_and_ends_when_revoked_or_expired(self):
        self.serve()
        made = json.loads(self.remote("admin", "token", "create", "--json", "dave", "--expires", "1h"))
        self.tokens["dave"] = made["token"]
        self.assertEqual(self.call("dave", "/api/v1/me").json["name"], "dave")
        stored = self.stored()
        self.assertIn(made["id"].encode(), stored)
        self.assertNotIn(made["token"][-64:].encode(), stored)
        own = self.call("user", "/api/v1/tokens").json["tokens"]
        self.assertEqual([each["name"] for each in own], ["alice"])
        self.sql("UPDATE tokens SET expires = created WHERE name = 'dave'")
        self.assertIn("expired", self.call("dave", "/api/v1/me").json["error"])

        feed = self.connect()
        feed.request("GET", "/api/v1/events/stream",
                     headers={"Authorization": "Bearer " + self.tokens["feed"]})
        stream = feed.getresponse()
        self.remote("admin", "token", "revoke", self.tokens["feed"].split("_")[1])
        self.assertIn("revoked", self.call("feed", "/api/v1/me").json["error"])
        self.assertEqual(set(stream.read()), set(b":\n"))

    def test_munge_proves_a_user_once_and_only_to_jobfit(self):
        socket = self.start_munge()
        self.serve()

        def credential(payload):
            made = subprocess.check_output(["munge", "-S", socket, "-s", payload], text=True)
            return "MUNGE " + made.strip()

        once = credential("jobfit")
        self.assertEqual(self.call(None, "/api/v1/me", Authorization=once).json,
                         {"version": 1, "name": pwd.getpwuid(os.getuid()).pw_name, "role": "admin",
                          "accounts": [], "namespaces": [],
                          "proof": "munge"})
        self.assertEqual(self.call(None, "/api/v1/me", Authorization=once).status, 401)
        self.assertEqual(self.call(None, "/api/v1/me", Authorization=credential("other")).status, 401)
        as_agent = credential("jobfit agent")
        self.assertEqual(self.call(None, "/api/v1/jobs", Authorization=as_agent).status, 403)
        self.assertIn("60 jobs", self.output("--server", self.url, "report"))


class Audit(ServerTest):
    def test_reads_refusals_and_applied_advice_are_logged(self):
        self.serve()
        self.assertRegex(self.submit_as_advised(77), r"^--mem=\S+ --time=\S+ job.sh\n$")
        self.call("user", "/api/v1/jobs/2")
        self.call("user", "/api/v1/audit")
        entries = json.loads(self.remote("admin", "audit", "--json", "--user", "alice"))["entries"]
        self.assertLessEqual({("POST /api/v1/advice", 200), ("GET /api/v1/jobs/2", 404),
                              ("GET /api/v1/audit", 403)},
                             {(entry["action"], entry["status"]) for entry in entries})
        [applied] = [entry["detail"] for entry in entries if entry["action"] == "advice.applied"]
        self.assertRegex(applied, r"^job 77 'fold': memory 16G to \d+[MG], time 10:00:00 to 00:")

    def test_a_changed_or_shortened_log_is_found_out(self):
        def fault(*words):
            done = self.run_jobfit("--db", self.db, "audit", "--verify", *words)
            self.assertEqual(done.returncode, 1)
            return done.stderr

        head = json.loads(self.local("audit", "--verify", "--json"))["head"]
        self.local("token", "create", "erin")
        self.local("audit", "--expect", head.upper())
        self.assertEqual(self.run_jobfit("--db", self.db, "audit", "--expect", "abc").returncode, 2)
        self.assertIn("not there", self.run_jobfit("--db", "typo.db", "audit", "--verify").stderr)
        self.sql("DELETE FROM audit WHERE seq >= 5")
        self.assertIn("cut short", fault("--expect", head))
        self.sql("UPDATE audit SET actor = 'nobody' WHERE seq = 3")
        self.assertIn("entry 3 has been changed", fault())
        self.sql("DELETE FROM audit WHERE seq = 2")
        self.assertIn("entry 2 is missing", fault())
