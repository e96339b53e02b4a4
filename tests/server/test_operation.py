"""Limits, faults, background work, and where connections go."""
import os
import re
import select
import socket
import sqlite3
import unittest

from harness import AGENT, BATCH, POSTGRES, ServerTest, eventually, history


class Limits(ServerTest):
    def test_tls_is_needed_off_loopback_and_checked(self):
        done = self.run_jobfit("serve", "--db", self.db, "--listen", "0.0.0.0:0")
        self.assertNotEqual(done.returncode, 0)
        self.assertIn("TLS", done.stderr)
        self.serve(*self.make_certificate())
        self.assertIn("15 jobs", self.remote("user", "report", JOBFIT_CA_FILE="site.pem"))
        done = self.run_jobfit("--server", self.url, "report", JOBFIT_TOKEN=self.tokens["user"])
        self.assertEqual(done.returncode, 1)
        self.assertIn("certificate", done.stderr)

    def test_too_large_and_too_many_are_refused(self):
        self.serve(JOBFIT_REQUESTS_PER_S="1")
        huge = {"Content-Length": "5000000"}
        self.assertEqual(self.call("agent", "/api/v1/series", "POST", **huge).status, 413)
        eventually("the rate limit binds", lambda: self.call("user", "/api/v1/me").status == 429)
        self.assertEqual(self.call("admin", "/api/v1/me").status, 200)
        for _ in range(12):
            self.assertEqual(self.call("agent", "/api/v1/series", "POST", BATCH).status, 200)
        self.assertIn("15 jobs", self.remote("user", "report"))

    @unittest.skipIf(POSTGRES, "the store's own tests lock PostgreSQL")
    def test_what_cannot_be_made_durable_is_not_acknowledged(self):
        self.serve()
        holder = sqlite3.connect(self.db, timeout=30)
        self.addCleanup(holder.close)
        holder.execute("BEGIN IMMEDIATE")
        answer = self.call("agent", "/api/v1/series", "POST", BATCH)
        self.assertEqual((answer.status, answer.headers["Retry-After"]), (503, "5"))
        self.assertEqual(self.call(None, "/healthz").status, 200)
        holder.rollback()
        self.assertEqual(self.call("user", "/api/v1/jobs/1/series").json["nodes"], [])


class Faults(ServerTest):
    def samples(self):
        return [node["samples"] for node in self.call("user", "/api/v1/jobs/1/series").json["nodes"]]

    def test_what_was_acknowledged_survives_a_kill_and_is_not_doubled(self):
        server = self.serve()
        self.assertEqual(self.call("agent", "/api/v1/series", "POST", BATCH).status, 200)
        server.kill()
        server.wait()
        server = self.serve()
        self.assertEqual(self.samples(), [51])
        self.call("agent", "/api/v1/series", "POST", BATCH)
        self.assertEqual(self.samples(), [51])
        eventually("the series has joined its job",
                   lambda: "768M" in self.local("show", "1").split("CPUs")[0])
        server.terminate()
        self.assertEqual(server.wait(), 0)
        self.serve(JOBFIT_SERIES_DAYS="90")
        eventually("retention has dropped the series", lambda: self.samples() == [])
        self.assertIn("768M", self.local("show", "1"))

    def test_sbatch_goes_on_when_the_server_is_silent(self):
        self.write_program("sbatch", 'echo "$@"')
        with socket.create_server(("127.0.0.1", 0)) as silent:
            self.url = f"http://127.0.0.1:{silent.getsockname()[1]}"

            def hears_a_request():
                self.assertEqual(self.remote("user", "sbatch", "--apply", "job.sh"), "job.sh\n")
                if not select.select([silent], [], [], 0)[0]:
                    return False
                with silent.accept()[0] as heard:
                    request = heard.makefile("rb").read()
                self.assertNotIn(b"hunter", request)
                return b'"name":"fold"' in request
            # On a loaded machine jobfit may give up before it has asked.
            eventually("the server is asked", hears_a_request)


class Background(ServerTest):
    def duties(self, url):
        self.url = url
        return set(re.findall(r'leading{duty="(\w+)"} 1', self.call("feed", "/metrics").body.decode()))

    def test_one_server_at_a_time_trains_and_the_other_takes_over(self):
        first = self.serve("--interval", "1")
        first_url = self.url
        eventually("the first leads", lambda: self.duties(first_url) == {"findings", "model", "upkeep"})
        self.serve("--interval", "1")
        second_url = self.url
        self.call("agent", "/api/v1/series", "POST", BATCH)
        self.assertEqual(self.duties(second_url), set())
        first.kill()
        eventually("the second leads", lambda: self.duties(second_url) == {"findings", "model", "upkeep"})
        self.local("import", "-", input=history(700, 61))
        eventually("it has trained", lambda: "no model yet" not in self.remote("user", "advise", "job.sh"))


class AirGap(ServerTest):
    def traced(self, name):
        return ["strace", "-f", "-qq", "-e", "trace=connect,sendto,sendmsg,sendmmsg", "-o", f"{name}.trace"]

    def destinations(self, name):
        """Each network address that the program connected or sent to."""
        return set(re.findall(r'sin6?_port=htons\((\d+)\).*?"([\d.:a-f]+)"',
                              (self.home / f"{name}.trace").read_text()))

    def test_nothing_connects_anywhere_but_to_the_configured_server(self):
        # A proxy in the environment is not part of the configuration.
        proxy = socket.create_server(("127.0.0.1", 0))
        self.addCleanup(proxy.close)
        self.environment |= dict.fromkeys(["https_proxy", "HTTPS_PROXY", "all_proxy"],
                                          f"http://127.0.0.1:{proxy.getsockname()[1]}")
        self.local("import", "-", input=history(700, 61))
        # With -D the server itself is this test's child.
        server = self.serve(*self.make_certificate(), before=[*self.traced("server"), "-D"])
        configured = {(self.url.rsplit(":", 1)[1], "127.0.0.1")}
        for words in [["train"], ["report"], ["advise", "job.sh"], ["run", "--", "true"]]:
            self.local(*words, before=self.traced("local"))
            self.assertEqual(self.destinations("local"), set(), words)
        for words in [["train"], ["report"], ["advise", "job.sh"], ["sbatch", "--no-submit", "job.sh"]]:
            self.remote("admin", *words, before=self.traced("client"), JOBFIT_CA_FILE="site.pem")
            self.assertEqual(self.destinations("client"), configured, words)
        self.push_as_an_agent()
        self.assertEqual(self.destinations("agent"), configured)
        server.terminate()
        server.wait()
        self.assertEqual(self.destinations("server"), set())

    def push_as_an_agent(self):
        job = self.home / "cgroup/system.slice/slurmstepd.scope/job_1"
        job.mkdir(parents=True)
        (self.home / "cgroup/cgroup.controllers").write_text("cpu memory\n")
        for name, text in [("cgroup.procs", f"{os.getpid()}\n"), ("cpu.stat", "usage_usec 5000\n"),
                           ("memory.stat", "anon 4096\nfile 0\nshmem 0\n")]:
            (job / name).write_text(text)
        agent = self.start([*self.traced("agent"), "-D", AGENT, "--server", self.url,
                            "--ca-file", "site.pem", "--spool", "spool", "--cgroup-root", "cgroup",
                            "--push-interval", "1"],
                           env=self.environment | {"JOBFIT_TOKEN": self.tokens["agent"]})
        eventually("the agent has pushed", lambda: b'route="/api/v1/series",status="200"'
                   in self.call("feed", "/metrics").body)
        agent.terminate()
        agent.wait()
