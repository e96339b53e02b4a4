"""SIGKILL for the import, an upgrade, the trainer, the server and the agent."""
import http.client
import json
import sys
import time

import stores
from delivery import DeliveryTest
from harness import eventually, history
from seeded import ROUNDS, STORE_WRITE, FaultTest, killed_at


class Commands(FaultTest):
    def test_an_import_is_all_or_nothing(self):
        # A first load and a later one are journalled in different ways. These overlap.
        (self.home / "first.csv").write_text(history(2500))
        (self.home / "later.csv").write_text(history(2500, 2001))
        reference = self.blank_store()
        states, writes = [self.output("--db", reference, "export")], []
        for file in ["first.csv", "later.csv"]:
            writes.append(self.writes_of("--db", reference, "import", file))
            states.append(self.whole_jobs(reference))
        for turn in range(ROUNDS):
            store = self.blank_store()
            for step, file in enumerate(["first.csv", "later.csv"]):
                self.kill_amid(writes[step], "--db", store, "import", file, early=turn == 0)
                allowed = states[step:step + (1 if turn == 0 else 2)]
                self.assertTrue(self.whole_jobs(store) in allowed)
                self.output("--db", store, "import", file)
                self.assertTrue(self.output("--db", store, "export") == states[step + 1])

    def test_an_upgrade_is_all_or_nothing(self):
        old = self.store_of_schema(7)
        reference = self.copy_of(old)
        before = stores.tables_of(reference)
        writes = self.writes_of("--db", reference, "export")
        after = stores.tables_of(reference)
        for turn in range(ROUNDS):
            store = self.copy_of(old)
            self.kill_amid(writes, "--db", store, "export", early=turn == 0)
            self.assertTrue(stores.tables_of(store) in ([before] if turn == 0 else [before, after]))
            self.whole_jobs(store)
            self.assertTrue(stores.tables_of(store) == after)

    def test_the_model_is_the_old_or_the_new(self):
        def advice(store):
            document = json.loads(self.output("--db", store, "advise", "--json", "--user", "alice", "job.sh"))
            return document["model_version"], document["memory"]["p50_bytes"], document["warnings"]
        self.local("import", "-", input=history(540, 61))
        self.local("train")
        self.local("import", "-", input=history(300, 601).replace(",36000,2", ",36000,4"))
        reference = self.copy_of(self.db)
        old, jobs = advice(reference), self.whole_jobs()
        writes = self.writes_of("--db", reference, "train")
        new = advice(reference)
        self.assertEqual([old[0], new[0]], [1, 2])
        for turn in range(ROUNDS):
            store = self.copy_of(self.db)
            self.kill_amid(writes, "--db", store, "train", early=turn == 0)
            self.assertTrue(self.whole_jobs(store) == jobs)
            self.assertIn(advice(store), [old] if turn == 0 else [old, new])
        self.output("--db", store, "train", "--if-due")
        self.assertEqual(advice(store), new)


class Daemons(DeliveryTest):
    def make_tokens_until_it_dies(self, server):
        """Returns those that it gave out, and whether it died at work. If not, it is killed now."""
        made, at_work = [], False
        try:
            for _ in range(60):
                answer = self.call("admin", "/api/v1/tokens", "POST", {"name": "carol"})
                made += [answer.json["token"]] if answer.status in [200, 201] else []
                time.sleep(0.03)
        except (OSError, http.client.HTTPException):
            at_work = True
        self.kill_server(server)
        self.assertEqual(server.returncode, -9)
        return made, at_work

    def test_a_server_keeps_what_it_acknowledged(self):
        self.start_agent()
        made = []
        for turn in range(ROUNDS):
            # Each thread has its own count, so it may be the writer, an answer or background work.
            call = self.random.choice([STORE_WRITE, "fdatasync", "sendto"]) if turn else STORE_WRITE
            count = self.random.randint(*((40, 150) if call == STORE_WRITE else (2, 30)))
            try:
                tokens, at_work = self.make_tokens_until_it_dies(self.serve(before=killed_at(call, count)))
            except json.JSONDecodeError:
                tokens, at_work = [], True  # It died before it gave its address.
            print(f"\n{call} {count}: {len(tokens)} tokens, killed at work: {at_work}", file=sys.stderr)
            self.assertTrue(at_work or turn > 0)
            made += tokens
            self.whole_jobs()
        self.serve(JOBFIT_REQUESTS_PER_S="100000")
        for token in made:
            self.assertEqual(self.call(None, "/api/v1/me", Authorization="Bearer " + token).status, 200)
        tables = stores.tables_of(self.db)
        self.assertEqual(sum(row["action"] == "token.created" for row in tables["audit"]),
                         len(tables["tokens"]))
        # One may have been made, and not yet answered for, at each kill.
        self.assertIn(len(tables["tokens"]) - len(self.tokens) - len(made), range(ROUNDS + 1))
        self.assert_all_delivered()

    def test_an_agent_delivers_what_it_had_spooled(self):
        self.serve()
        url = self.url
        for turn in range(ROUNDS):
            # With the server away, samples gather in the spool.
            away = turn == 0 or self.random.random() < 0.3
            self.url = None if away else url
            call = "write" if away else self.random.choice(["write", "rename", "unlink", "connect"])
            self.start_agent(before=killed_at(call, self.random.randint(*((10, 20) if away else (1, 8)))))
            self.assertEqual(self.agent.wait(90), -9)
            self.kill_agent()
            self.assertTrue(self.owed, "the first kill left nothing in the spool")
        self.url = url
        self.start_agent()
        eventually("the spool has been sent", self.times)
        self.assert_all_delivered()
