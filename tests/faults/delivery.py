"""The real agent on a made-up node, and a record of all that it has handed over."""
import http.client
import http.server
import re
import struct
import subprocess
import threading
import time
import urllib.request

from fake_node import FakeNode
from harness import eventually
from seeded import FaultTest

JOB = 900
SERIES = "/api/v1/series"


def records_in(segment):
    """The whole records of a spool file. See src/formats/spool.h."""
    rest = segment.read_bytes()
    while len(rest) >= 17 and len(rest) >= (end := 17 + struct.unpack_from("<I", rest, 5)[0]):
        yield rest[17:end]
        rest = rest[end:]


class DeliveryTest(FaultTest):
    """The agent pushes to a relay, which has one address while servers come and go."""

    def setUp(self):
        super().setUp()
        self.url = None
        # Batches that a server has acknowledged, or that the agent had spooled when it died.
        self.owed = []
        self.refusals = 0
        self.spool = self.home / "spool"
        self.node = FakeNode(self.home / "n1")
        self.node.add_job(JOB, cpus=1, memory=1 << 30)
        self.job = ("id,user,name,node_list,nodes,submit,start,end,state\n"
                    "{0},alice,live,n1,1,{1},{1},,RUNNING\n".format(JOB, int(time.time()) - 110))
        self.local("import", "-", input=self.job)
        self.relay = self.start_relay()

    def start_relay(self):
        test = self

        class Relay(http.server.BaseHTTPRequestHandler):
            def do_POST(self):
                batch = self.rfile.read(int(self.headers["Content-Length"]))
                if len(batch) == int(self.headers["Content-Length"]):
                    self.send_response(test.pass_on(batch))
                    self.send_header("Content-Length", "0")
                    self.end_headers()

            def log_message(self, *_):
                pass

        relay = http.server.HTTPServer(("127.0.0.1", 0), Relay)
        # The agent may die in mid-request.
        relay.handle_error = lambda *_: None
        threading.Thread(target=relay.serve_forever, args=[0.05], daemon=True).start()
        self.addCleanup(relay.server_close)
        self.addCleanup(relay.shutdown)
        return f"http://127.0.0.1:{relay.server_port}"

    def pass_on(self, batch):
        """Returns the status. Retry-After is left out, so that the agent soon tries again."""
        try:
            status = self.call("agent", SERIES, "POST", batch).status if self.url else 502
        except (OSError, http.client.HTTPException):
            status = 502
        if status == 200:
            self.owed.append(batch)
        else:
            self.refusals += 1
        return status

    def make_tokens(self):
        """For a store other than the first."""
        self.tokens = {role: self.local("token", "create", "--role", role, role).strip()
                       for role in ["agent", "admin"]}

    def kill_server(self, server):
        self.url = None
        server.kill()
        server.wait()

    def start_agent(self, before=(), **variables):
        words = self.node.command("n1", f"--server={self.relay}", f"--spool={self.spool}", "--interval=0.1",
                                  "--push-interval=0.2", "--listen=127.0.0.1:0")
        words[2:2] = [f"{name}={value}" for name, value in variables.items()] + ["JOBFIT_TOKEN=relayed"]
        self.agent = self.start([*before, *words], stdout=subprocess.PIPE)
        self.agent_page = self.agent.stdout.readline().rpartition(" ")[2].strip()

    def kill_agent(self):
        """Returns the batches that it leaves in its spool."""
        self.agent.kill()
        self.agent.wait()
        left = [batch for segment in sorted(self.spool.glob("*.spool")) for batch in records_in(segment)]
        self.owed += left
        return left

    def dropped_by_agent(self):
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(self.agent_page) as page:
            return [int(count) for count in re.findall(rb"dropped_samples_total{.*} (\d+)", page.read())]

    def times(self):
        """Of the job's samples, as the server has them."""
        answers = []
        path = f"/api/v1/jobs/{JOB}/series?points=10000"
        eventually("it is not busy",
                   lambda: answers.append(self.call("admin", path)) or answers[-1].status != 503)
        nodes = answers[-1].json["nodes"]
        self.assertLessEqual(len(nodes), 1, "the job has more than one stream")
        return [at for node in nodes for at in node["time"]]

    def await_sample_after(self, moment):
        eventually("a new sample has arrived", lambda: max(self.times(), default=0) > moment)

    def assert_all_delivered(self, after=None):
        """Stops the agent, and compares with a store that got each batch once, undisturbed."""
        self.await_sample_after(after or time.time())
        self.assertEqual(self.dropped_by_agent(), [0, 0])
        # The relay takes one request at a time, so after this one nothing is on its way.
        for batch in [self.owed[0], *self.kill_agent()]:
            relayed = http.client.HTTPConnection(self.relay.split("//")[1], timeout=90)
            relayed.request("POST", SERIES, batch)
            self.assertEqual(relayed.getresponse().status, 200)
            relayed.close()
        disturbed = self.times()
        self.assertEqual(disturbed, sorted(set(disturbed)))
        self.whole_jobs()

        self.db = self.blank_store()
        self.local("import", "-", input=self.job)
        self.make_tokens()
        self.serve()
        for batch in dict.fromkeys(self.owed):
            self.assertEqual(self.call("agent", SERIES, "POST", batch).status, 200)
        self.assertEqual(disturbed, self.times())
        return disturbed
