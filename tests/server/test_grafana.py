"""Grafana's dashboards, against a real Prometheus that scrapes the real server and three real agents."""
import http.client
import http.server
import itertools
import json
import math
import re
import shutil
import subprocess
import threading
import time
import unittest
import urllib.parse

from contract import SOURCE
from fake_node import UID, FakeNode
from harness import ServerTest, eventually

DASHBOARDS = {path.stem: json.loads(path.read_text())
              for path in sorted((SOURCE / "packaging/grafana").glob("*.json"))}
GIB = 1 << 30
CARD = (f"name=NVIDIA_A100 memory={40 * GIB} limit=400000 default_limit=400000 top_clock=1400 throttle=0 "
        "retired=0 remapped=0")
DCGM = "".join(f'DCGM_FI_PROF_{field}{{gpu="0",UUID="GPU-a"}} {value}\n' for field, value in {
    "SM_ACTIVE": 0.42, "PIPE_TENSOR_ACTIVE": 0.3, "DRAM_ACTIVE": 0.2, "PCIE_TX_BYTES": 100,
    "PCIE_RX_BYTES": 200, "NVLINK_TX_BYTES": 1000, "NVLINK_RX_BYTES": 2000}.items())
# What Grafana fills in by itself, and a choice for the one variable that has no "All".
GIVEN = {"__rate_interval": "10s", "__range": "1h", "slurm_job": "101"}
VARIABLE = re.compile(r"\$(\w+)")

# Job 101 is on n1 and n2, and works on GPU-a. Job 102 does nothing on n1, and holds GPU-b, which is sick.
# n3's agent has died.
IMPLIED = [
    ("cluster", "Running jobs", {}, [2]),
    ("cluster", "Nodes with jobs", {}, [2]),
    ("cluster", "Memory needed", {}, [7 * GIB]),
    ("cluster", "Memory needed", {"node": "(n2|n3)"}, [2 * GIB]),
    ("cluster", "Memory needed", {"user": str(UID)}, [5 * GIB]),
    ("cluster", "Memory needed", {"agents": "other"}, []),
    ("cluster", "Jobs with an OOM kill", {}, [1]),
    ("cluster", "Jobs that need most memory", {}, [GIB, 6 * GIB]),
    ("cluster", "Jobs that do nothing", {}, [0]),
    ("job", "Nodes", {}, [2]),
    ("job", "Peak memory on a node", {}, [4 * GIB]),
    ("job", "OOM kills", {}, [0]),
    ("job", "OOM kills", {"slurm_job": "102"}, [3]),
    ("job", "GPU memory", {}, [10 * GIB]),
    ("job", "GPU traffic", {}, [300]),
    ("job", "Programs' share of CPU time", {}, [1]),
    ("gpus", "Cards", {}, [2]),
    ("gpus", "Held", {}, [2]),
    ("gpus", "Held and idle", {}, [1]),
    ("gpus", "Busy while held", {}, [0.35]),
    ("gpus", "Power", {}, [300]),
    ("gpus", "Flagged cards", {}, [1]),
    ("gpus", "Flagged cards", {"node": "n2"}, []),
    ("gpus", "Flags", {}, [1]),
    ("gpus", "Fullest memory", {}, [0, 0.25]),
    ("gpus", "Slowest clocks under load", {}, [0.75]),
    ("health", "Servers up", {}, [1]),
    ("health", "Stored jobs", {}, [60]),
    ("health", "Flagged GPUs", {}, [1]),
    ("health", "Agents up", {}, [2]),
    ("health", "Agents down", {}, [1]),
]


class DcgmExporter(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response_only(200)
        self.send_header("Content-Length", str(len(DCGM)))
        self.end_headers()
        self.wfile.write(DCGM.encode())


def filled(dashboard, query, chosen):
    """As Grafana does it, with "All" wherever nothing is chosen."""
    variables = {each["name"]: each for each in dashboard["templating"]["list"]}

    def value(match):
        name = match[1]
        assert name in variables or name.startswith("__"), f"${name} is not a variable of the dashboard"
        return (GIVEN | chosen).get(name) or variables[name]["allValue"]
    return VARIABLE.sub(value, query)


def label_columns(panel):
    names = panel["transformations"][-1]["options"]["renameByName"] if panel["type"] == "table" else []
    return {name for name in names if not name.startswith("Value")}


class Files(unittest.TestCase):
    def test_panels_are_described_and_do_not_overlap(self):
        self.assertEqual(list(DASHBOARDS), ["cluster", "gpus", "health", "job"])
        for name, dashboard in DASHBOARDS.items():
            self.assertEqual(dashboard["uid"], "jobfit-" + name)
            ids, cells = [], []
            for panel in dashboard["panels"]:
                place = panel["gridPos"]
                self.assertTrue(panel["description"], panel["title"])
                self.assertTrue(panel["type"] == "table" or panel["fieldConfig"]["defaults"]["unit"])
                self.assertEqual(panel["datasource"]["uid"], "${datasource}")
                self.assertLessEqual(place["x"] + place["w"], 24)
                ids.append(panel["id"])
                cells += itertools.product(range(place["x"], place["x"] + place["w"]),
                                           range(place["y"], place["y"] + place["h"]))
            self.assertEqual(len(set(ids)), len(ids), name)
            self.assertEqual(len(set(cells)), len(cells), name)


class Queries(ServerTest):
    def setUp(self):
        super().setUp()
        self.need(shutil.which("prometheus"), "prometheus")
        self.serve()
        for role in "agent", "feed":
            (self.home / f"{role}.token").write_text(self.tokens[role])
        exporter = self.serve_stand_in(DcgmExporter)

        n1, n2, n3 = (FakeNode(self.home / name) for name in ["n1", "n2", "n3"])
        pid = n1.add_job(101, cpus=2, memory=4 * GIB, gpus="0")
        n1.add_job(102, cpus=0, memory=GIB, gpus="1", oom_kills=3)
        n2.add_job(101, cpus=1, memory=2 * GIB)
        n1.put("", {"cards": f"card uuid=GPU-a minor=0 {CARD} busy=70 power=250000 clock=1050 temperature=61 "
                             f"ecc=0\nprocess pid={pid} memory={10 * GIB}\n"
                             f"card uuid=GPU-b minor=1 {CARD} busy=0 power=50000 clock=210 temperature=30 "
                             "ecc=2\n"})
        self.keep_running(n1, n2)
        agents = [self.agent(n1, "n1", "--name-users", "--name-programs",
                             f"--dcgm-url={exporter}"),
                  self.agent(n2, "n2"), self.agent(n3, "n3")]
        self.start_prometheus([address for _, address in agents])
        eventually("each agent is scraped", lambda: len(self.ask("query", query="jobfit_agent_jobs")) == 3)
        agents[2][0].kill()

    def keep_running(self, *nodes):
        stop = threading.Event()

        def run():
            while not stop.wait(0.1):
                for node in nodes:
                    node.advance()
        thread = threading.Thread(target=run)
        thread.start()
        self.addCleanup(thread.join)
        self.addCleanup(stop.set)

    def agent(self, node, name, *flags):
        agent = self.start(node.command(name, f"--server={self.url}", "--token-file=agent.token",
                                        "--listen=127.0.0.1:0", "--interval=0.5", "--push-interval=0.5",
                                        *flags), stdout=subprocess.PIPE)
        return agent, re.search(r"http://([^/]+)/metrics", agent.stdout.readline())[1]

    def start_prometheus(self, agents):
        (self.home / "prometheus.yml").write_text(json.dumps({
            "global": {"scrape_interval": "1s"},
            "scrape_configs": [
                {"job_name": "jobfit-agents", "static_configs": [{"targets": agents}]},
                {"job_name": "jobfit-server", "authorization": {"credentials_file": "feed.token"},
                 "static_configs": [{"targets": [self.url.removeprefix("http://")]}]}]}))
        log = self.home / "prometheus.log"
        with log.open("w") as file:
            self.start(["prometheus", "--config.file=prometheus.yml", "--storage.tsdb.path=tsdb",
                        "--web.listen-address=127.0.0.1:0"], stderr=file)
        listening = re.compile(r'msg="Listening on" address=(\S+)')
        eventually("Prometheus is ready",
                   lambda: "Server is ready" in log.read_text() and listening.search(log.read_text()))
        self.prometheus = listening.search(log.read_text())[1]

    def ask(self, path, **parameters):
        connection = http.client.HTTPConnection(self.prometheus, timeout=90)
        connection.request("GET", f"/api/v1/{path}?{urllib.parse.urlencode(parameters)}")
        answer = json.load(connection.getresponse())
        connection.close()
        self.assertEqual(answer["status"], "success", (parameters, answer))
        return answer["data"]["result"] if path.startswith("query") else answer["data"]

    def fault_of(self, dashboard, panel, target):
        query = filled(dashboard, target["expr"], {})
        now = time.time()
        rows = (self.ask("query", query=query) if target.get("instant") else
                self.ask("query_range", query=query, start=now - 2, end=now, step=1))
        values = [float(value) for row in rows for _, value in row.get("values") or [row["value"]]]
        labels = set(re.findall(r"{{(\w+)}}", target.get("legendFormat", ""))) | label_columns(panel)
        if not values or not all(map(math.isfinite, values)):
            return f"gives {values}"
        if any(labels - set(row["metric"]) for row in rows):
            return f"lacks one of the labels {labels}"
        if panel["type"] == "stat" and len(rows) > 1:
            return "gives several figures"
        return None

    def faults(self):
        # Either side of an `or` could be misspelt, and the query still give data.
        known = set(self.ask("label/__name__/values"))
        for name, dashboard in DASHBOARDS.items():
            for metric in set(re.findall(r"jobfit_\w+", json.dumps(dashboard))) - known:
                yield f"{name}: no such metric as {metric}"
            for panel in dashboard["panels"]:
                for target in panel["targets"]:
                    if fault := self.fault_of(dashboard, panel, target):
                        yield f"{name}: {panel['title']}: {target['refId']} {fault}"

    def values(self, name, title, chosen):
        """Those of the panel's first query, in rising order."""
        [panel] = [each for each in DASHBOARDS[name]["panels"] if each["title"] == title]
        rows = self.ask("query", query=filled(DASHBOARDS[name], panel["targets"][0]["expr"], chosen))
        return sorted(float(row["value"][1]) for row in rows)

    def wrong_values(self):
        for name, title, chosen, implied in IMPLIED:
            if (found := self.values(name, title, chosen)) != implied:
                yield f"{name}: {title} with {chosen} is {found}, not {implied}"
        if [round(cpus) for cpus in self.values("job", "CPUs in use", {})] != [1, 2]:
            yield "job: CPUs in use are not about 1 and 2"

    def choices(self, dashboard):
        found = {}
        for variable in dashboard["templating"]["list"][1:]:
            series, label = re.fullmatch(r"label_values\((.*), (\w+)\)", variable["query"]).groups()
            found[variable["name"]] = self.ask(f"label/{label}/values",
                                               **{"match[]": filled(dashboard, series, {})})
        return found

    def settle(self, check):
        """Rates need some scrapes first, so what is wrong has time to come right."""
        deadline = time.monotonic() + 90
        while (found := list(check())) and time.monotonic() < deadline:
            time.sleep(1)
        self.assertEqual(found, [], "\n".join(found))

    def test_every_query_gives_data_and_the_figures_are_those_of_the_nodes(self):
        self.settle(self.faults)
        self.settle(self.wrong_values)
        agents = {"agents": ["jobfit-agents"]}
        self.assertEqual({name: self.choices(dashboard) for name, dashboard in DASHBOARDS.items()}, {
            "cluster": agents | {"node": ["n1", "n2"], "user": [str(UID)]},
            "job": agents | {"slurm_job": ["101", "102"], "node": ["n1", "n2"]},
            "gpus": agents | {"node": ["n1"]},
            "health": agents | {"servers": ["jobfit-server"]}})
