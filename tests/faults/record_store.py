"""Writes the fixture of the present schema, with something in every table. It takes a minute.

    tests/lab/slurm-lab up && tests/faults/run --lab record_store; tests/lab/slurm-lab down

Use a new lab, since its whole history goes in. For a new table, add here what fills it.
"""
import gzip
import json
import subprocess
import time

import stores
from fake_node import FakeNode
from harness import BATCH, POSTGRES, PROFILE, PROGRAM, eventually, history
from test_slurm import LabTest, slurm

POD = ("id,user,account,name,cluster,scheduler,node_list,submit,start,end,state,reason,cpus,nodes,"
       "cpu_request_millis,cpu_limit_millis,mem_request_bytes,mem_limit_bytes,mem_peak_bytes,image,owner\n"
       "train:ml:main,ml:default,ml,train,k8s,kubernetes,n1,1700000000,1700000000,1700003600,OUT_OF_MEMORY,"
       f"OOMKilled,1,1,500,2000,{4 << 30},{6 << 30},{6 << 30},ml/torch:2,Job/train\n")


class Record(LabTest):
    def watch_an_idle_gpu(self):
        """A real job of the lab's, with made-up samples and a card that is sick."""
        job = slurm("sbatch", "--parsable", "-J", "idle", "-p", "gpu", "--gpus=a100:1", "-o", "/dev/null",
                    "--wrap", "sleep 600").strip()
        eventually("it runs", lambda: slurm("squeue", "-hj", job, "-o", "%T").strip() == "RUNNING")
        node = FakeNode(self.home / "n2")
        node.put("proc", {"uptime": "0900.00 1500.00\n"})
        node.add_job(int(job), cpus=1, memory=100 << 20, gpus="0")
        node.put("", {"cards": f"card uuid=GPU-a name=A100 minor=0 memory={40 << 30} busy=0 ecc=2\n",
                      "token": self.tokens["agent"]})
        self.start(node.command("n2", f"--server={self.url}", "--token-file=n2/token", "--interval=1",
                                "--push-interval=2"))
        return node

    def test_record(self):
        self.assertFalse(POSTGRES, "the fixtures are SQLite's files")
        version = stores.tables_of(self.db)["jobfit_schema"][0]["version"]
        self.assertFalse(stores.fixture_of(version).exists(), "a fixture is never made again")
        for text in [history(540, 61), POD]:
            self.local("import", "--strict", "-", input=text)
        self.add_runs_of_fit()
        self.local("train")
        eventually("advice is applied",
                   lambda: "--mem" in self.run_jobfit("--db", self.db, "sbatch", "--apply", "fit.sh").stderr)
        (self.home / "sendmail").write_text("#!/bin/sh\ncat >/dev/null\n")
        (self.home / "sendmail").chmod(0o755)
        self.local("digest", "--send", JOBFIT_DIGEST_SENDMAIL=str(self.home / "sendmail"))

        settings = self.home / ".config/jobfit/config.toml"
        settings.parent.mkdir(parents=True)
        settings.write_text("[findings]\nidle_s = 15\n")
        server = self.start([PROGRAM, "serve", "--db", self.db, "--json", "--listen", "127.0.0.1:0",
                             "--interval", "2"], stdout=subprocess.PIPE,
                            env=self.environment)
        self.url = json.loads(server.stdout.readline())["url"]
        self.call("agent", "/api/v1/series", "POST", BATCH)
        self.call("user", "/api/v1/jobs/1/profiles", "PUT", PROFILE)
        eventually("the queue is watched", lambda: self.has_run("queue"))
        self.run_job()
        node = self.watch_an_idle_gpu()
        empty = []
        for _ in range(120):
            node.advance()
            time.sleep(1)
            if not (empty := [name for name, rows in stores.tables_of(self.db).items() if not rows]):
                break
        self.assertEqual(empty, [])
        server.terminate()
        server.wait()
        # Closing it last takes the write-ahead log into the file.
        self.whole_jobs()
        stores.fixture_of(version).write_bytes(gzip.compress((self.home / "site.db").read_bytes(), mtime=0))
