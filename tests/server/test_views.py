"""The dashboard's routes on the made-up site, and what an agent and a submission add to them."""
import http.server
import json
import subprocess
import time
import urllib.request
from pathlib import Path

import contract
from harness import AGENT, PROGRAM, SCRIPT, ServerTest, eventually, history

BUILD = Path(PROGRAM).parents[1]


class Views(ServerTest):
    def get(self, role, path, schema, body=None):
        document = self.call(role, "/api/v1/" + path, "POST" if body else "GET", body).json
        contract.validate(document, schema)
        return document

    def submit(self, job):
        """Returns the advice, once the store has the submission."""
        advice = json.loads(self.remote("user", "advise", "--json", "job.sh"))
        self.submit_as_advised(job)
        now = int(time.time())
        sizes = f"{advice['memory']['recommended_bytes']},{advice['time']['recommended_s']}"
        self.local("import", "-", input=history(0) + (
            f"{job},alice,physics,fold,lab,n1,{now},{now},{now + 500},COMPLETED,4,1,0,"
            f"{sizes},{1 << 30},9,accounting\n"))
        return advice

    def test_the_made_up_site_has_every_mark_and_answers_as_documented(self):
        self.db = self.new_store("made-up.db")
        subprocess.run([BUILD / "tests/made_up_cluster", self.db, "48"], check=True, capture_output=True)
        self.tokens["admin"] = self.local("token", "create", "--role", "admin", "boss").strip()
        self.serve()
        nodes = self.get("admin", "nodes", "LiveNodes")["nodes"]
        self.assertEqual(len(nodes), 48)
        self.assertEqual({mark for node in nodes for each in [node, *node["gpus"]] for mark in each["marks"]},
                         {"pressure", "silent", "down", "underused", "wrong_size", "sick"})
        self.assertTrue(self.get("admin", "nodes/gpu003", "LiveNodeJobs")["jobs"])
        self.assertTrue(self.get("admin", "usage", "UsageOverTime")["time"])
        model = self.get("admin", "model", "ModelScores")
        self.assertEqual(model["model"]["version"], 1)
        self.assertTrue(model["replayed"]["periods"] and model["submitted"]["periods"])
        self.assertEqual(len(self.get("admin", "jobs/900001/phases", "Phases")["phases"]), 4)

    def test_the_server_replays_by_itself_and_keeps_what_a_submission_promised(self):
        self.serve()
        eventually("the history is replayed", lambda: self.get("user", "model", "ModelScores")["replayed"])
        advice = self.submit(77)
        scores = self.get("user", "model", "ModelScores")["submitted"]["total"]["memory"]
        self.assertAlmostEqual(scores["promised_kill_rate"], advice["apply"]["memory"]["risk"])
        self.assertAlmostEqual(scores["median_error"], advice["memory"]["p50_bytes"] / 2**30 - 1, places=5)
        self.assertEqual(self.call("user", "/api/v1/submissions/1", "PUT", {"mem_risk": 2}).status, 400)

    def test_a_server_that_knows_no_promise_still_gets_the_submission(self):
        self.serve()
        real = self.url

        class Older(http.server.BaseHTTPRequestHandler):
            def do_POST(self):
                body = self.rfile.read(int(self.headers["Content-Length"]))
                body = body.replace(b'"mem_risk"', b'"unheard_of"')
                try:
                    answer = urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
                        urllib.request.Request(real + self.path, body, method=self.command,
                                               headers={"Authorization": self.headers["Authorization"]}))
                except urllib.error.HTTPError as refusal:
                    answer = refusal
                text = answer.read()
                self.send_response_only(answer.status)
                self.send_header("Content-Length", str(len(text)))
                self.send_header("Connection", "close")
                self.end_headers()
                self.wfile.write(text)
            do_PUT = do_POST

        self.url = self.serve_stand_in(Older)
        self.submit(77)
        self.url = real
        scores = self.get("user", "model", "ModelScores")["submitted"]["total"]["memory"]
        self.assertEqual((scores["jobs"], scores["promised_kill_rate"]), (1, None))

    def test_details_have_the_diff_and_checks_of_the_command(self):
        self.serve()
        script = SCRIPT + "#SBATCH --mail-type=END\n"
        (self.home / "job.sh").write_text(script)
        command = json.loads(self.remote("user", "advise", "--json", "--diff", "job.sh"))
        details = self.get("user", "advice?details=true", "Advice", {"script": script})
        self.assertIn("+#SBATCH", command["diff"])
        self.assertEqual(details["diff"], command["diff"])
        [late] = [each for each in command["checks"] if each["id"] == "late-directive"]
        self.assertEqual(details["checks"], [late])
        self.assertEqual([job["user"] for job in details["like_jobs"]], ["alice"] * 15)

    def test_an_idle_agent_tells_of_a_recovery_only_if_there_was_one(self):
        self.serve()
        (self.home / "cgroups").mkdir()
        log, token = self.home / "agent.log", self.home / "token"
        for recovers in [False, True]:
            token.write_text(self.tokens["agent"][:-4] + "zzzz")
            token.chmod(0o600)
            with log.open("w") as errors:
                agent = self.start([AGENT, "--config=/dev/null", "--server", self.url, "--spool=spool",
                                    "--cgroup-root=cgroups", "--push-interval=0.1", "--token-file=token"],
                                   stderr=errors)
            eventually("it is refused", lambda: "cannot push" in log.read_text())
            if recovers:
                token.write_text(self.tokens["agent"])
                eventually("it says so", lambda: "samples again" in log.read_text())
            agent.terminate()
            agent.wait()
            self.assertEqual("samples again" in log.read_text(), recovers)

    def test_an_idle_agent_is_live(self):
        self.serve()
        (self.home / "cgroups").mkdir()
        self.start([AGENT, "--config=/dev/null", "--server", self.url, "--spool=spool",
                    "--cgroup-root=cgroups", "--push-interval=0.1", "--cluster=lab", "--node=n7"],
                   env={"JOBFIT_TOKEN": self.tokens["agent"]})
        eventually("it is heard", lambda: self.get("feed", "nodes", "LiveNodes")["nodes"])
        [node] = self.get("feed", "nodes", "LiveNodes")["nodes"]
        self.assertEqual([node[key] for key in ["name", "cluster", "agent", "used_cpus"]],
                         ["n7", "lab", "live", 0])
