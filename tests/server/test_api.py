"""Every route against every role and against the OpenAPI file, and the commands through a server."""
import json
import re
import subprocess
import time
import unittest

import contract
from harness import BATCH, POSTGRES, PROFILE, ROLES, SCRIPT, ServerTest, eventually, history

SITE = str(contract.SOURCE / "examples/site.toml")
BODIES = {
    ("POST", "/api/v1/advice"): {"script": SCRIPT, "arguments": ["-n1", "--gres=gpu:a100:1", ":", "-n2"]},
    ("POST", "/api/v1/jobs/{id}/split"): {"commands": [{"line": 2, "programs": [{"names": ["fold"]}]}]},
    ("PUT", "/api/v1/submissions/{id}"): {"name": "fold", "job_id": "99", "advice_applied": 1},
    ("POST", "/api/v1/digest/claims"): {"recipient": "user alice", "topics": ["a"]},
    ("PUT", "/api/v1/jobs/{id}/cause"): {"cause": "crash"},
    ("POST", "/api/v1/series"): BATCH,
    ("PUT", "/api/v1/jobs/{id}/profiles"): PROFILE,
    ("POST", "/api/v1/tokens"): {"name": "dave", "lifetime_s": 60},
}
# Where a route admits the role, and yet this request is not for it. The snapshot needs Slurm.
EXCEPTIONS = {
    **{(method, "/api/v1/jobs/{id}/profiles" + part, "coordinator"): 403
       for method, part in [("PUT", ""), ("GET", ""), ("GET", "/flame"), ("GET", "/data")]},
    ("PUT", "/api/v1/jobs/{id}/cause", "coordinator"): 403,
    ("POST", "/api/v1/tokens", "user"): 403, ("POST", "/api/v1/tokens", "coordinator"): 403,
    ("DELETE", "/api/v1/tokens/{id}", "coordinator"): 404,
    ("GET", "/api/v1/nodes/{id}", "user"): 404, ("GET", "/api/v1/nodes/{id}", "coordinator"): 404,
    ("GET", "/api/v1/snapshot", "admin"): 404, ("GET", "/api/v1/snapshot", "feed"): 404,
}


class Routes(ServerTest):
    def test_each_route_admits_only_its_roles_and_answers_as_documented(self):
        self.serve("--site", SITE)
        self.call("agent", "/api/v1/series", "POST", BATCH)
        spare = json.loads(self.local("token", "create", "alice", "--json"))["id"]
        self.tokens["forged"] = self.tokens["admin"][:-4] + "zzzz"
        for method, pattern, operation in contract.operations():
            path = pattern.replace("nodes/{id}", "nodes/n1")
            path = path.replace("{id}", spare if "tokens" in pattern else "1")
            body = BODIES.get((method, pattern))
            if isinstance(body, dict):
                contract.validate(body, contract.schema_name(operation["requestBody"]["content"]))
            for role in [*ROLES, None, "forged"]:
                with self.subTest(method=method, path=path, role=role):
                    headers = {}
                    if (method, path) == ("POST", "/api/v1/session"):
                        body = {"code": self.call("user", "/api/v1/logins", "POST").json["code"]}
                        headers = {"Jobfit-Request": "1"}
                    answer = self.call(role, path, method, body, **headers)
                    expected = (200 if "x-roles" not in operation else 401 if role not in ROLES
                                else 403 if role not in operation["x-roles"]
                                else EXCEPTIONS.get((method, pattern, role), 200))
                    self.assertEqual(answer.status, expected, answer.body)
                    content = operation["responses"]["200" if expected == 200 else "default"]["content"]
                    kind = answer.headers["Content-Type"].split(";")[0]
                    self.assertIn(kind, content)
                    if kind == "application/json":
                        contract.validate(answer.json, contract.schema_name(content))
        self.assertEqual(self.call(None, "/no/such/route").status, 401)
        self.assertEqual(self.call("user", "/api/v1/openapi.yaml").body.decode(), contract.TEXT)

    def test_the_file_has_every_route_and_parameter(self):
        service = contract.SOURCE / "src/service"
        groups = dict(zip(["FILTER", "PRICES"],
                          re.findall(r'Parameters =\s+"(.*)"', (service / "parameters.h").read_text())))
        served = {(method, path): set(" ".join(groups.get(name, name) for name in names.split()).split())
                  for method, path, names in re.findall(r'{"([A-Z]+)", "(/\S+)", [^,]+,\s+"(.*?)"',
                                                        (service / "api.cpp").read_text())}
        documented = {(method, path): {each["name"] for each in operation.get("parameters", [])} - {"id"}
                      for method, path, operation in contract.operations() if path != "/healthz"}
        self.assertEqual(served, documented)

    def test_a_bad_request_is_told_what_is_wrong(self):
        self.serve()
        for path, body, reason in [
                ("/api/v1/jobs?usr=alice", None, "no parameter 'usr'"),
                ("/api/v1/jobs?limit=10001", None, "from 0 to 10000"),
                ("/api/v1/jobs?cursor=x", None, "cursor"), ("/api/v1/report?risk=2", None, "not a risk"),
                ("/api/v1/report?since=today", None, "Unix seconds"),
                ("/api/v1/advice", b"[" * 100000, "not a JSON object"),
                ("/api/v1/advice", {"script": "ls"}, "#!"),
                ("/api/v1/advice", {"script": "kind: Job\nspec: 1"}, "line 1: the Job has no metadata.name"),
                ("/api/v1/advice", {"workloads": [{"kind": "Job"}]}, "needs containers"),
                ("/api/v1/advice", {"components": [{"cpus": -1}]}, "cpus must be"),
                ("/api/v1/advice", {"components": [{"memory": 1}]}, "no use for 'memory'")]:
            answer = self.call("admin", path, "POST" if body else "GET", body)
            self.assertEqual(answer.status, 400, path)
            self.assertIn(reason, answer.json["error"])
        self.assertEqual(self.call("agent", "/api/v1/series", "POST", BATCH[:-9]).status, 400)

    def test_a_manifest_is_advised_by_its_text_or_by_its_sizes_alone(self):
        self.serve()
        path = contract.SOURCE / "tests/fixtures/manifests.yaml"
        body = {"script": path.read_text(), "namespace": "ml"}
        answer = self.call("admin", "/api/v1/advice", "POST", body).json
        contract.validate(answer, "Advice")
        names = [each["container"] for each in answer["containers"]]
        self.assertEqual(names, ["main", "fetch", "proxy", "main"])
        self.assertEqual(answer.pop("diff"), "")
        printed = self.remote("admin", "advise", "--json", "--namespace", "ml", str(path))
        self.assertEqual(json.loads(printed), answer)
        self.assertEqual(self.call("user", "/api/v1/advice", "POST", body).status, 403)

    def test_pages_hold_still_while_jobs_arrive(self):
        self.serve()
        ids, cursor = [], ""
        while cursor is not None:
            page = self.call("admin", "/api/v1/jobs?limit=25" + (cursor and f"&cursor={cursor}")).json
            ids += [int(job["id"]) for job in page["jobs"]]
            cursor = page["next_cursor"]
            self.local("import", "-", input=history(3, 1000 + len(ids)))
        self.assertEqual(ids, list(range(60, 0, -1)))

    def test_metrics_pass_promtool(self):
        self.serve()
        self.call("user", "/api/v1/jobs/1")
        text = self.call("feed", "/metrics").body
        self.assertIn(b'route="/api/v1/jobs/{id}",status="200"} 1', text)
        subprocess.run(["promtool", "check", "metrics"], input=text, check=True)


class Commands(ServerTest):
    def test_reading_commands_print_the_same_through_a_server(self):
        self.serve(JOBFIT_SITE=SITE)
        self.call("agent", "/api/v1/series", "POST", BATCH)
        eventually("the series has joined its job",
                   lambda: self.call("admin", "/api/v1/jobs/1").json["jobs"][0]["mem_source"] == "agent")
        for line in ["report", "report --by week --timezone Asia/Tokyo --cpu-price 3 --risk 0.1 --limit 1",
                     "report --csv -u bob", "jobs", "jobs --sort waste --limit 5 --currency EUR",
                     "jobs --search CAROL --sort cpu_efficiency --order asc", "report --search 7",
                     "jobs --csv -A physics -S 2023-11-15", "show 1", "show 2 --csv",
                     "export -o x.csv -u alice",
                     "advise --user alice job.sh", "advise --user bob --diff job.sh", "backtest",
                     "split 1 --script job.sh", "site --user alice", "events", "token list"]:
            for words in [line.split()] + ([] if "--csv" in line else [["--json", *line.split()]]):
                with self.subTest(words=words):
                    self.assertEqual(self.remote("admin", *words), self.local(*words, JOBFIT_SITE=SITE))
        self.assertIn("bwa", self.remote("user", "show", "1"))

    def test_doctor_tells_an_admin_of_a_server_with_no_jobs(self):
        def verdict():
            self.serve()
            said = self.run_jobfit("doctor", "--json", JOBFIT_SERVER=self.url,
                                   JOBFIT_TOKEN=self.local("token", "create", "--role", "admin", "a").strip())
            return json.loads(said.stdout)["checks"][-1]["status"]
        self.assertEqual(verdict(), "ok")
        self.db = self.new_store("empty.db")
        self.assertEqual(verdict(), "warning")

    def test_doctor_tells_an_admin_of_a_sync_that_has_stopped(self):
        def server_check():
            said = self.run_jobfit("doctor", "--json", JOBFIT_SERVER=self.url, PATH=str(self.home),
                                   JOBFIT_TOKEN=self.tokens["admin"])
            return json.loads(said.stdout)["checks"][-1]

        def seen(age):
            self.sql("DELETE FROM sync_cursors")
            self.sql(f"INSERT INTO sync_cursors VALUES ('c', '', 0, {int(time.time()) - age})")
            self.assertAlmostEqual(self.call("feed", "/api/v1/sync").json["age_s"], age, delta=60)
            check = server_check()
            return check["status"], "last synced" in check["seen"]
        self.serve()
        self.assertEqual(self.call("feed", "/api/v1/sync").json,
                         {"version": 1, "synced_at": None, "age_s": None, "interval_s": None})
        self.assertEqual([seen(3600), seen(8 * 86400)], [("ok", False), ("warning", True)])
        self.serve(sync=True, PATH=str(self.home))
        self.assertEqual([seen(120), seen(3600)], [("ok", False), ("warning", True)])
        self.sql("DELETE FROM sync_cursors")
        self.assertEqual(server_check()["status"], "ok")
        self.write_program("scontrol", "exit 1")
        self.assertIn("has never synced", server_check()["seen"])

    @unittest.skipUnless(POSTGRES, "a file has no roles")
    def test_doctor_tells_of_a_role_that_may_not_make_the_tables(self):
        def store_check():
            url = self.db.replace("//jobfit@", "//guarded:open%20sesame@")
            checks = json.loads(self.run_jobfit("doctor", "--json", "--db", url).stdout)["checks"]
            return next(check for check in checks if check["id"] == "store.open")
        self.db = self.new_store("blank")
        self.assertEqual(store_check()["status"], "warning")
        self.sql("REVOKE CREATE ON SCHEMA public FROM PUBLIC, pg_database_owner; "
                 "ALTER SCHEMA public OWNER TO pg_monitor")
        self.assertIn("may not make tables", store_check()["seen"])

    def test_an_empty_sync_is_not_answered_with_the_advice_to_sync(self):
        self.db = self.new_store("empty.db")
        self.local("token", "create", "a")
        self.assertIn("run jobfit sync", self.run_jobfit("report", "--db", self.db).stderr)
        self.sql("INSERT INTO sync_cursors VALUES ('c', '', 0, 1700000000)")
        self.assertIn("sync found no jobs", self.run_jobfit("report", "--db", self.db).stderr)

    def test_a_servers_users_are_not_sent_to_fill_a_store(self):
        self.serve()
        checks = {check["id"]: check["status"] for check in json.loads(self.run_jobfit(
            "doctor", "--json", JOBFIT_SERVER=self.url, JOBFIT_TOKEN=self.tokens["user"]).stdout)["checks"]}
        self.assertEqual([checks[name] for name in ["store.open", "site.limits", "server"]],
                         ["skipped", "skipped", "ok"])
        self.assertIn("The server syncs by itself", self.remote("user", "sync"))
        self.tokens["newcomer"] = self.local("token", "create", "dora").strip()
        self.assertIn("the store has no finished job of 'dora' yet",
                      json.loads(self.remote("newcomer", "advise", "--json", "job.sh"))["warnings"])

    def test_emit_goes_by_the_tasks_that_the_caller_may_see(self):
        self.local("import", "--user", "alice", "--rule", "sort", "-",
                   input="s\th:m:s\tmax_rss\n" + "60.5\t0:01:00\t900\n" * 3)
        self.local("import", "--user", "bob", str(contract.SOURCE / "tests/fixtures/nextflow-raw.csv"))
        self.serve(JOBFIT_SITE=SITE)
        for line in ["snakemake --grow --risk 0.1", "dask --cores 4 --max-jobs 3 --qos cpu-long"]:
            self.assertEqual(self.remote("user", "emit", *line.split()),
                             self.local("emit", *line.split(), "--user", "alice", JOBFIT_SITE=SITE))
        for role, count in [("user", 0), ("coordinator", 0), ("admin", 1)]:
            document = self.call(role, "/api/v1/engines/nextflow?user=bob").json
            contract.validate(document, "WorkflowSettings")
            self.assertEqual(len(document["processes"]), count, role)

    def test_why_records_a_cause_for_the_owner_alone(self):
        self.serve()
        log = str(contract.SOURCE / "tests/fixtures/cascade.log")
        for role, recorded in [("coordinator", None), ("user", "gpu_oom")]:
            why = json.loads(self.remote(role, "why", "1", "--log", log, "--json"))
            self.assertEqual((why["cause"], why["warnings"]), ("gpu_oom", []))
            self.assertEqual(self.call("user", "/api/v1/jobs/1").json["jobs"][0]["failure_cause"], recorded)
        self.assertEqual(self.call("user", "/api/v1/jobs/2/cause", "PUT", {"cause": "crash"}).status, 404)
        self.assertEqual(self.call("user", "/api/v1/jobs/1/cause", "PUT", {"cause": "luck"}).status, 400)

    def test_long_lists_come_whole(self):
        self.local("import", "-", input=history(10100, 61))
        self.serve()
        for words in [["jobs", "--csv"], ["export"]]:
            self.assertTrue(self.remote("admin", *words) == self.local(*words), words)

    def test_a_command_for_a_store_itself_says_so(self):
        self.serve()
        done = self.run_jobfit("import", "-", input=history(), JOBFIT_SERVER=self.url)
        self.assertEqual(done.returncode, 1)
        self.assertIn("--db", done.stderr)
        self.local("import", "-", input=history(), JOBFIT_SERVER=self.url)
