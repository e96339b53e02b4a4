"""Pods from a jobs CSV: who sees them, and what the commands say of them."""
import json
import time

import contract
from harness import ServerTest

COLUMNS = ("id,user,account,name,cluster,scheduler,node_list,submit,start,end,state,reason,exit_code,cpus,"
           "cpu_request_millis,mem_request_bytes,mem_limit_bytes,time_limit_s,mem_peak_bytes,cpu_time_s,"
           "mem_source,image,owner,nodes,gpus")
START = int(time.time()) - 7200
SLURM_WORDS = r"sbatch|srun|scancel|Slurm|sacct|--mem|--time|--exclude"


def pod(name, space, state="COMPLETED", reason="", code=0, restarts="", ran=True):
    """An hour on 500m and 4Gi, within 6Gi, of which it used 50m and 1Gi."""
    run = f"{START},{START + 3600}" if ran else ","
    use = f"{1 << 30},180,trace" if ran else ",,"
    return (f"{name}:{space}:main{restarts},{space}:default,{space},{space} work,k8s,kubernetes,n1,{START},"
            f"{run},{state},{reason},{code},1,500,{4 << 30},{6 << 30},86400,{use},ml/torch:2,Job/{name},1,0")


class Pods(ServerTest):
    def add(self, *pods):
        self.local("import", "-", input="\n".join([COLUMNS, *pods]) + "\n")

    def test_a_token_sees_its_namespaces_and_no_slurm_account_of_their_name(self):
        self.add(pod("mine", "physics"), pod("secret", "vault"))
        made = json.loads(self.local("token", "create", "--json", "--namespace", "physics,ml", "team"))
        contract.validate(made, "Token")
        self.tokens["team"] = made["token"]
        self.serve()
        me = self.call("team", "/api/v1/me").json
        self.assertEqual((me["accounts"], me["namespaces"]), ([], ["physics", "ml"]))
        for path in ["jobs", "jobs?search=secret", "jobs?account=vault", "export", "report", "digest"]:
            answer = self.call("team", "/api/v1/" + path)
            self.assertNotRegex(answer.body.decode(), "vault|secret|alice|carol", path)
            self.assertEqual(b"physics:default" in answer.body, "?" not in path, path)
            self.assertNotIn(b"physics:default", self.call("coordinator", "/api/v1/" + path).body, path)
        held = self.call("team", "/api/v1/usage").json["cpu"]["allocated"]
        self.assertEqual(max(held), 0.5)
        for method, path, _ in contract.operations():
            if method == "GET" and path.startswith("/api/v1/jobs/{id}") and "/profiles/" not in path:
                # Only its owner may see a job's profiles.
                seen = 403 if path.endswith("profiles") else 200

                def status(role, job):
                    return self.call(role, path.replace("{id}", job)).status
                self.assertEqual([status("team", "mine:physics:main"), status("team", "secret:vault:main"),
                                  status("team", "1"), status("coordinator", "mine:physics:main")],
                                 [seen, 404, 404, 404], path)
        for command in ["show", "why"]:
            self.assertIn("requests.cpu", self.remote("team", command, "mine"))
        for name in ["secret", "vault/secret"]:
            self.assertEqual(self.call("team", "/api/v1/jobs/" + name).status, 404)
        self.assertEqual(self.call("team", "/api/v1/advice?user=vault:default", "POST", {}).status, 403)
        manifest = "kind: Pod\nmetadata: {name: a}\nspec: {containers: [{name: a}]}"
        for space, code in [("physics", 200), ("vault", 403)]:
            body = {"script": manifest, "namespace": space}
            self.assertEqual(self.call("team", "/api/v1/advice", "POST", body).status, code)
        for words in [["--namespace", "Not_one"], ["--namespace", "ml", "--role", "admin"]]:
            self.assertEqual(self.run_jobfit("--db", self.db, "token", "create", *words, "x").returncode, 2)

    def test_a_pod_is_charged_and_judged_by_its_requests(self):
        self.add(pod("train", "ml"))
        self.serve()
        report = self.call("admin", "/api/v1/report?account=ml").json
        contract.validate(report, "Report")
        cpu = report["total"]["cpu"]
        self.assertEqual((cpu["allocated_s"], cpu["efficiency"]), (1800, 0.1))
        self.assertEqual(report["top"][0]["sbatch_flags"], [])
        found = self.call("admin", "/api/v1/jobs/train:ml:main/findings").json
        contract.validate(found, "Findings")
        self.assertEqual({each["id"]: each["settings"][0].split("=")[0] for each in found["findings"]},
                         {"low_cpu_use": "requests.cpu", "memory_oversized": "requests.memory"})
        for name in ["train", "ml/train", "train:ml:main"]:
            self.assertRegex(self.remote("admin", "show", name), r"(?s)Namespace +ml.*memory 6Gi.*cpu=80m")
        for words in [["show", "train"], ["why", "train"], ["report", "--account", "ml"],
                      ["digest", "--account", "ml"]]:
            self.assertNotRegex(self.local(*words), SLURM_WORDS)

        self.add(*[pod(f"train-{run}", "ml") for run in range(20)])
        self.assertRegex(self.local("report", "--account", "ml"), r"(?s)Fix these first.*requests.memory=")

    def test_why_explains_each_ending_and_wait(self):
        cases = [(pod("oom", "ml", "OUT_OF_MEMORY", "OOMKilled", 137), "limit of 6G.*limits.memory=12Gi"),
                 (pod("out", "ml", "PREEMPTED", "Evicted", 137), "evicted from its node"),
                 (pod("late", "ml", "TIMEOUT", "DeadlineExceeded", 137), "activeDeadlineSeconds=172800"),
                 (pod("never", "ml", "DEADLINE", "DeadlineExceeded", "", ran=False), "never started"),
                 (pod("big", "ml", "PENDING", "Unschedulable", "", ran=False), "No node has room"),
                 (pod("typo", "ml", "PENDING", "ImagePullBackOff", "", ran=False), "pulled.*ml/torch:2"),
                 (pod("bug", "ml", "FAILED", "Error", 1),
                  r"kubectl -n ml logs bug -c main \| jobfit why bug:ml:main --log -")]
        self.add(*[row for row, _ in cases])
        for row, words in cases:
            said = self.local("why", row.split(":")[0])
            self.assertRegex(said, "(?s)" + words)
            self.assertNotRegex(said, SLURM_WORDS)
        log = "ModuleNotFoundError: No module named 'torch'\n"
        failure = json.loads(self.local("why", "ml/bug", "--json", "--log", "-", input=log))["failures"][0]
        self.assertEqual(failure["cause"], "missing_software")
        self.assertIn("image", failure["fix"])
        said = self.local("why", "ml/bug", "--log", "-", input="ERROR: insufficient shared memory (shm).\n")
        self.assertIn("emptyDir", said)
        self.assertNotIn("limits.memory", said)

        self.add(pod("bug", "other"), pod("bug", "ml", restarts=":1"))
        self.assertIn("NAMESPACE/POD", self.run_jobfit("--db", self.db, "why", "bug").stderr)
        self.assertEqual([json.loads(self.local("show", "--json", name))["total"]
                          for name in ["bug", "ml/bug", "bug:ml:main"]], [3, 2, 1])
