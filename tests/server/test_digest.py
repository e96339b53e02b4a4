"""jobfit digest with a scripted sendmail, and findings in a server's feed."""
import email
import email.policy
import json
import time
from concurrent.futures import ThreadPoolExecutor

import contract
from harness import BATCH, ServerTest, eventually

HEADER = ("id,user,account,name,submit,start,end,state,cpus,nodes,gpus,mem_request_bytes,time_limit_s,"
          "mem_peak_bytes,cpu_time_s,gpu_time_s\n")
SENDMAIL = """for to; do :; done
if [ -e "$HOME/refuse-$to" ]; then echo "no such mailbox" >&2; exit 67; fi
{ echo "$@"; cat; } >"$(mktemp "$HOME/mail/XXXXXX")"
"""
GIB = 1 << 30


class Digest(ServerTest):
    """The harness's history is years old, and so in no digest."""

    def setUp(self):
        super().setUp()
        (self.home / "mail").mkdir()
        self.environment["JOBFIT_DIGEST_SENDMAIL"] = str(self.write_program("sendmail", SENDMAIL))
        self.next_id = 1000

    def add(self, user, name, hours, account="physics", peak=2, cpus_used=4, gpus=0):
        """A job for each of `hours`, with 4 CPUs and 16G. As it is, only the memory is too much."""
        rows = HEADER
        for length in hours:
            self.next_id += 1
            start, run = int(time.time()) - 5 * 86400 + self.next_id, 3600 * length
            rows += (f'{self.next_id},"{user}",{account},"{name}",{start},{start},{start + run},'
                     f'COMPLETED,4,1,{gpus},{16 * GIB},{run + 600},{peak * GIB},'
                     f'{run * cpus_used},{run * gpus // 10 or ""}\n')
        self.local("import", "--strict", "-", input=rows)

    def digest(self, *words):
        document = json.loads(self.local("digest", "--json", *words))
        contract.validate(document, "Digest")
        return document

    def mails(self):
        """Takes those that have come, each with sendmail's arguments, by recipient."""
        found = []
        for path in (self.home / "mail").iterdir():
            arguments, message = path.read_bytes().split(b"\n", 1)
            path.unlink()
            self.assertLessEqual(max(map(len, message.split(b"\n"))), 998)
            found.append((arguments.decode(), email.message_from_bytes(message, policy=email.policy.default)))
        return sorted(found, key=lambda mail: mail[0])

    def recipients(self):
        return [message["To"] for _, message in self.mails()]

    def test_findings_are_folded_by_kind_and_a_sample_is_called_one(self):
        self.add("alice", "fold_1", [1, 2])
        self.add("alice", "align", [1, 2, 3] * 10)
        self.add("bob", "sound", [5], peak=14)
        self.add("carol", "train", [10], cpus_used=1, gpus=1)
        digest = self.digest()
        carol, alice = digest["notes"]
        self.assertEqual([(each["kind"], each["finding"]["id"], each["jobs"], each["examined_jobs"],
                           each["estimated"]) for each in alice["findings"]],
                         [("align", "memory_oversized", 30, 4, True),
                          ("fold_#", "memory_oversized", 2, 2, False)])
        for entry, hours in zip(alice["findings"], [60, 3]):
            self.assertAlmostEqual(entry["finding"]["lost"]["memory_byte_s"] / GIB / 3600, 14 * hours, 3)
        self.assertEqual(alice["findings"][1]["example_job"], "1002")
        self.assertGreater(len(carol["findings"]), 1)
        self.assertEqual([user["user"] for user in digest["summary"]["users"]], ["carol", "alice"])
        self.assertAlmostEqual(digest["summary"]["cost"], alice["cost"] + carol["cost"], 5)
        text = " ".join(self.local("digest").split())
        for words in ["Found in 4 of a sample of 4 from 30 jobs", "Cost: about 840 GB-hours (2.5 USD)",
                      "Found in 2 of 2 jobs. Cost: 42 GB-hours", "Job 1002: Its peak was 2G", "--mem=",
                      "Examined: 8 of 34 jobs"]:
            self.assertIn(words, text)
        self.assertIn("No findings among 1 job", self.local("digest", "--user", "bob"))
        for flags in [[], ["--send"]]:
            self.assertIn("Left out by --min-cost: 2 users.", self.local(
                "digest", "--min-cost", "1000", *flags, JOBFIT_DIGEST_DOMAIN="example.org"))
        self.assertEqual(self.digest("--until", "2023-11-17")["jobs"], 60)
        self.assertEqual(self.mails(), [])

    def test_a_finding_is_mailed_once_in_an_interval_and_a_failure_is_tried_again(self):
        self.environment |= {"JOBFIT_DIGEST_DOMAIN": "example.org", "JOBFIT_DIGEST_FROM": "hpc@example.org",
                             "JOBFIT_DIGEST_ADMINS": "ops@example.org"}
        self.add("alice", "fold", [2])
        self.add("bob", "blåbær", [1])
        self.local("digest")
        (self.home / "refuse-alice@example.org").touch()
        done = self.run_jobfit("--db", self.db, "digest", "--send")
        self.assertEqual((done.returncode, done.stdout),
                         (1, "Sent 2 mails; 0 recipients had nothing new; 1 failed.\n"))
        self.assertIn("'alice': sendmail exited with 67: no such mailbox", done.stderr)
        (arguments, bob), (_, summary) = self.mails()
        self.assertEqual(arguments, "-i -f hpc@example.org -- bob@example.org")
        self.assertIn("'blåbær': Too much memory", bob.get_content())
        self.assertNotIn("alice", bob.get_content())
        self.assertRegex(summary.get_content(), r"memory_oversized +2 ")

        (self.home / "refuse-alice@example.org").unlink()
        mails = json.loads(self.local("digest", "--send", "--json"))["mails"]
        self.assertEqual([mail["sent"] for mail in mails], [True, False, False])
        self.assertEqual(self.recipients(), ["alice@example.org"])
        self.add("alice", "fold", [3])
        self.sql("UPDATE digest_marks SET sent = sent - 13 * 86400")
        self.local("digest", "--send")
        self.assertEqual(self.mails(), [])

        self.add("alice", "align", [1])
        self.local("digest", "--send")
        (_, alice), _ = self.mails()
        self.assertEqual(("'align'" in alice.get_content(), "'fold'" in alice.get_content()), (True, False))
        self.sql("UPDATE digest_marks SET sent = sent - 86400")
        self.local("digest", "--send")
        self.assertEqual(self.recipients(), ["alice@example.org", "bob@example.org", "ops@example.org"])

    def test_names_and_settings_stay_text(self):
        for user in ["-oQ", "eve@elsewhere.example", "a,b", "|cat", "eve\nBcc: x"]:
            self.add(user, "fold", [1])
        self.add("alice", "x\n.\nBcc: eve\x1b[2J" + "é" * 600, [1])
        done = self.run_jobfit("--db", self.db, "digest", "--send")
        self.assertEqual((done.returncode, done.stderr.count("no mail to")), (1, 5))
        [(arguments, message)] = self.mails()
        self.assertEqual((arguments, message["Bcc"]), ("-i -- alice", None))
        self.assertIn(r"x\n.\nBcc: eve\x1b", message.get_content())
        self.add("bob", "fold", [1])
        for setting, value in [("from", "a@example.org\nBcc: eve"), ("domain", "example.org,eve"),
                               ("admins", "-bs"), ("sendmail", str(self.home / "absent"))]:
            done = self.run_jobfit("--db", self.db, "digest", "--send",
                                   **{"JOBFIT_DIGEST_" + setting.upper(): value})
            self.assertEqual((done.returncode, self.mails()), (1, []))
            self.assertIn("digest." + setting, done.stderr)

    def test_through_a_server_each_sees_their_own_and_several_senders_mail_once(self):
        for user, account in [("alice", "physics"), ("bob", "biology"), ("dave", "physics")]:
            self.add(user, "fold", [1], account)
        self.serve()
        for role, users in [("user", ["alice"]), ("coordinator", ["alice", "dave"])]:
            digest = json.loads(self.remote(role, "digest", "--json"))
            self.assertEqual(([note["user"] for note in digest["notes"]], digest["summary"]), (users, None))
            done = self.run_jobfit("--server", self.url, "digest", "--send", JOBFIT_TOKEN=self.tokens[role])
            self.assertEqual((done.returncode, self.mails()), (1, []))
            self.assertIn("only an admin", done.stderr)
        with ThreadPoolExecutor(4) as pool:
            runs = [pool.submit(*how, "digest", "--send")
                    for how in [(self.local,), (self.remote, "admin")] * 2]
        self.assertEqual(sum(int(run.result().split()[1]) for run in runs), 3)
        self.assertEqual(self.recipients(), ["alice", "bob", "dave"])

    def test_a_server_tells_the_feed_of_a_running_job(self):
        # Job 1's few samples become those of a job that still runs, and holds a great deal.
        self.sql('UPDATE jobs SET state = 2, ended = NULL, "end" = NULL, elapsed_s = NULL, time_limit_s = 20 '
                 "WHERE id = '1'")
        self.serve(JOBFIT_SYNC_INTERVAL="1")
        self.call("agent", "/api/v1/series", "POST", BATCH)
        eventually("a finding is told", lambda: self.call("feed", "/api/v1/events").json["events"])
        page = self.call("feed", "/api/v1/events").json
        contract.validate(page, "Events")
        self.assertRegex(self.remote("feed", "events"),
                         rf"finding +1 +alice +fold +{page['events'][0]['finding']['id']}: \w")
