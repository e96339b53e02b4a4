"""The files of --html, from a store and through a server."""
import json

from harness import BATCH, PROFILE, ServerTest, eventually
from page import Page

NAME = "</script><!--<script>&amp;"


class Files(ServerTest):
    def data(self, text, kind):
        page = Page(text)
        self.assertEqual(page.own_rules(), page.strict_rules())
        self.assertFalse(set(page.block) & set("<>&"))
        self.assertEqual((page.data["version"], page.data["page"]), (1, kind))
        return page.data

    def test_a_report_holds_the_answers_and_names_stay_text(self):
        self.local("import", "-", input="id,user,name,submit,start,end,state,cpus,cpu_time_s\n" + "".join(
            f"{100 + each},alice,{NAME}{'x' * each},1700000000,1700000000,1700090000,COMPLETED,64,1\n"
            for each in range(12)))
        self.serve()
        self.assertEqual(self.remote("user", "report", "--html", "r.html", "--name", NAME + "*"), "")
        data = self.data((self.home / "r.html").read_text(), "report")
        report = data["documents"]["report"]
        self.assertIn(NAME, data["title"])
        printed = self.local("report", "--json", "--top", "10", "--name", NAME + "*")
        self.assertEqual(report, json.loads(printed))
        self.assertEqual([each["name"][:len(NAME)] for each in report["top"]], [NAME] * 10)

        text = self.local("report", "--html", "-", "--top", "1", "-u", "bob", "--cpu-price", "3")
        documents = self.data(text, "report")["documents"]
        self.assertEqual(documents["usage"], self.call("admin", "/api/v1/usage?user=bob").json)
        self.assertEqual(len(documents["report"]["top"]), 1)

    def test_a_job_holds_what_the_caller_may_see(self):
        self.serve()
        self.call("agent", "/api/v1/series", "POST", BATCH)
        self.call("user", "/api/v1/jobs/1/profiles", "PUT", PROFILE)

        def get(tail):
            return self.call("user", "/api/v1/jobs/1" + tail).json
        eventually("the series has joined its job", lambda: get("")["jobs"][0]["mem_source"] == "agent")
        [profile] = get("/profiles")["profiles"]
        flames = [get("/profiles/flame") | {"from": None, "until": None}] + [
            get("/profiles/flame?from={from}&until={until}".format(**each)) for each in profile["stretches"]]
        self.assertEqual(len(flames), 3)
        stacks = {"profiles": get("/profiles"), "flames": flames}
        rest = {"jobs": get(""), "series": get("/series?points=1000"), "findings": get("/findings"),
                "phases": get("/phases")}
        for text in [self.remote("user", "show", "1", "--html", "-"), self.local("show", "1", "--html", "-")]:
            self.assertEqual(self.data(text, "job")["documents"], rest | stacks)
        theirs = self.data(self.remote("coordinator", "show", "1", "--html", "-"), "job")["documents"]
        self.assertEqual((theirs["profiles"], theirs["flames"]), (None, []))
        data = self.data(self.remote("user", "profile", "--job", "1", "--html", "-"), "profile")
        self.assertEqual((data["title"], data["documents"]), ("Job 1", stacks))

        self.local("import", "-", input="id,submit,start,end,state\n" + "".join(
            f"70_{each},1700000000,1700000000,1700000009,FAILED\n" for each in [1, 2]))
        array = self.data(self.local("show", "70", "--html", "-"), "job")
        self.assertEqual(list(array["documents"]), ["jobs"])

    def test_a_command_gets_its_page_beside_other_files(self):
        self.local("profile", "--html", "p.html", "--folded", "stacks", "--", "/usr/bin/python3", "-c",
                   "import time\ndef nap(): time.sleep(1)\nnap()", "--password=hunter2")
        data = self.data((self.home / "p.html").read_text(), "profile")
        self.assertRegex(data["title"], "(?s)^/usr/bin/python3 -c .*removed")
        self.assertNotIn("hunter2", data["title"])
        [profile], flames = data["documents"]["profiles"]["profiles"], data["documents"]["flames"]
        self.assertEqual([(each["from"], each["until"]) for each in flames],
                         [(None, None)] + [(each["from"], each["until"]) for each in profile["stretches"]])
        self.assertIn("nap", [line["function"] for line in flames[0]["lines"]])
        self.assertIn("nap", (self.home / "stacks").read_text())

    def test_what_cannot_be_written_is_said_and_spoils_nothing(self):
        (self.home / "old.html").write_text("old")
        for line, code, reason in [
                ("report --html old.html --json", 2, "not both"),
                ("show 1 --html old.html --csv", 2, "not both"),
                ("show 999 --html old.html", 1, "999"),
                ("report --html no/r.html", 1, "cannot write no/r.html"),
                ("report --html .", 1, "not a plain file"), ("report --html /dev/full", 1, "No space"),
                ("report --db old.html --html ./old.html", 2, "being read from"),
                ("profile --job 1 --html - --json", 2, "standard output"),
                ("profile --job 1 --html old.html --trace old.html", 2, "its own")]:
            done = self.run_jobfit(*line.split(), JOBFIT_DB=self.db)
            self.assertEqual(done.returncode, code, line)
            self.assertIn(reason, done.stderr)
        self.assertEqual((self.home / "old.html").read_text(), "old")
