"""The page, a browser's login, and a proxy's word."""
import base64
import json
import os
import pty
import re
import socket
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from contract import SOURCE
from harness import PROGRAM, ServerTest, eventually
from page import Page

OWN = {"Jobfit-Request": "1"}
ME, SESSION = "/api/v1/me", "/api/v1/session"
SECRET = "0123456789abcdef" * 4
NGINX = "/usr/sbin/nginx"


class Browser(ServerTest):
    def code(self, role="user"):
        return self.call(role, "/api/v1/logins", "POST").json["code"]

    def trade(self, code, path=SESSION, **headers):
        return self.call(None, path, "POST", {"code": code}, **OWN, **headers)

    def session(self, code):
        """The headers of a browser that has used the code."""
        return {"Cookie": self.trade(code).headers["Set-Cookie"].split(";")[0], **OWN}

    def who(self, path=ME, **headers):
        answer = self.call(None, path, **headers)
        return " ".join(answer.json[key] for key in ["name", "role", "proof"]) if answer.status == 200 \
            else answer.status

    def entries(self):
        return json.loads(self.local("audit", "--json", "--limit", "0"))["entries"]

    def write_secret(self, text=SECRET, mode=0o600):
        path = self.home / "proxy.secret"
        path.write_text(text + "\n")
        path.chmod(mode)
        return {"JOBFIT_PROXY_SECRET_FILE": str(path)}


class Serving(Browser):
    def test_the_page_is_open_strict_and_revalidated(self):
        self.serve()
        answer = self.call(None, "/", **{"Sec-Fetch-Site": "cross-site"})
        page = Page(answer.body.decode())
        self.assertEqual(Page.rules(answer.headers["Content-Security-Policy"]),
                         page.strict_rules() | {"connect-src": "'self'", "frame-ancestors": "'none'"})
        self.assertIsNone(page.data)
        self.assertEqual([answer.headers[name] for name in
                          ["X-Content-Type-Options", "Referrer-Policy", "Cache-Control"]],
                         ["nosniff", "no-referrer", "no-cache"])
        tag = answer.headers["ETag"]
        self.assertEqual([self.call(None, "/", **{"If-None-Match": each}).status
                          for each in [tag, "W/" + tag, '"other"']], [304, 304, 200])
        self.assertEqual(self.call(None, "/", "POST").status, 401)

    def test_the_path_of_the_public_url_may_be_left_on(self):
        # It is also how the routes begin.
        self.serve("--public-url", "https://hpc.example.org/api/")
        paths = ["/api/", "/", ME, "/api" + ME, "/apis/"]
        self.assertEqual([self.call("user", path).status for path in paths], [200, 200, 200, 200, 404])
        moved = self.call(None, "/api")
        self.assertEqual((moved.status, moved.headers["Location"]), (307, "/api/"))
        base, code = self.remote("user", "login").strip().split("#/login/")
        self.assertEqual(base, "https://hpc.example.org/api/")
        self.assertIn("; Secure", self.trade(code, "/api" + SESSION).headers["Set-Cookie"])

    def test_a_link_is_printed_at_the_start_only_for_one_user(self):
        def printed(stdout, read, *words, **variables):
            server = self.start([PROGRAM, "serve", "--db", self.db, "--no-sync", "--listen", "127.0.0.1:0",
                                 *words], stdout=stdout, stderr=subprocess.STDOUT,
                                env=self.environment | variables)
            first, second = read(server)
            self.url = re.fullmatch(r"Serving on (\S+)\s+", first)[1]
            return re.search(rf"{self.url}/#/login/(\w+)", second)

        def two_lines(file):
            return lambda _: (file.readline(), file.readline())

        def piped(server):
            return server.stdout.readline(), server.stdout.readline()

        link = printed(subprocess.PIPE, piped)
        self.assertRegex(self.who(**self.session(link[1])), " admin session$")
        self.assertIsNone(printed(subprocess.PIPE, piped, "--all-users"))
        self.assertIsNone(printed(subprocess.PIPE, piped, **self.write_secret()))

        ours, theirs = socket.socketpair()
        with ours, theirs, ours.makefile() as journal:
            facts = os.fstat(theirs.fileno())
            for stream, has_link in [(f"{facts.st_dev}:{facts.st_ino}", False), ("1:1", True)]:
                found = printed(theirs, two_lines(journal), JOURNAL_STREAM=stream)
                self.assertEqual(bool(found), has_link)

        ours, theirs = pty.openpty()
        with open(ours) as terminal, open(theirs, "w"):
            self.assertTrue(printed(theirs, two_lines(terminal), "--all-users"))

        log = self.home / "log"

        def logged(_):
            eventually("it has started", lambda: log.read_text().count("\n") >= 2)
            return log.read_text().splitlines(True)[:2]

        is_in_reach = all(folder.stat().st_mode & 0o011 for folder in self.home.resolve().parents)
        for folder, file, has_link in [(0o755, 0o644, not is_in_reach), (0o755, 0o600, True),
                                       (0o700, 0o644, True)]:
            with log.open("w") as output:
                self.home.chmod(folder)
                log.chmod(file)
                self.assertEqual(bool(printed(output, logged)), has_link)

    def test_login_with_no_server_set_finds_ones_own(self):
        done = self.run_jobfit("--db", self.db, "login")
        self.assertEqual((done.returncode, done.stdout), (1, ""))
        self.assertIn("run jobfit serve", done.stderr)
        self.serve()
        login = json.loads(self.local("login", "--json", "--listen", self.url.split("//")[1]))
        self.assertEqual(login["url"], f"{self.url}/#/login/{login['code']}")
        self.assertRegex(self.who(**self.session(login["code"])), " admin session$")


class Sessions(Browser):
    def test_a_code_becomes_a_session_once_and_logout_ends_it(self):
        self.serve()
        tokens = self.local("token", "list")
        base, code = self.remote("user", "login").strip().split("/#/login/")
        self.assertEqual(base, self.url)
        answer = self.trade(code)
        self.assertEqual(answer.json,
                         {"version": 1, "name": "alice", "role": "user", "accounts": [], "namespaces": [],
                          "proof": "session"})
        name, cookie = re.fullmatch(r"(\w+)=(\w{64}); Max-Age=43[12]\d\d; HttpOnly; SameSite=Strict",
                                    answer.headers["Set-Cookie"]).groups()
        browser = {"Cookie": f"other=1; {name}={cookie}", **OWN}
        self.assertEqual([self.trade(code).status, self.trade(cookie).status], [401, 401])
        unused = self.code()
        self.assertEqual(self.who(Cookie=f"{name}={unused}"), 401)
        self.assertEqual([self.call(None, f"/api/v1/jobs/{job}", **browser).status for job in [1, 2]],
                         [200, 404])
        self.assertEqual(self.local("token", "list"), tokens)
        stored = self.stored()
        self.assertIn(b"session.started", stored)
        self.assertEqual([each for each in [code, cookie, unused] if each.encode() in stored], [])

        self.assertRegex(self.who(Authorization="Bearer " + self.tokens["admin"], **browser),
                         "^boss admin token")
        self.assertEqual(self.who(Authorization="Bearer wrong", **browser), 401)
        self.assertEqual(self.who(Authorization="Basic YTpi", **browser), "alice user session")

        logout = self.call(None, SESSION, "DELETE", **browser)
        self.assertIn(f"{name}=; Max-Age=0", logout.headers["Set-Cookie"])
        self.assertEqual(self.who(**browser), 401)
        self.assertEqual([(each["actor"], each["action"]) for each in self.entries()
                          if each["action"].startswith("session.")],
                         [("alice", "session.started"), ("-", "session.refused"), ("alice", "session.ended")])

    def test_a_session_makes_no_other_proof_and_ends_with_its_token(self):
        self.serve(JOBFIT_SESSION_HOURS="2")
        self.assertRegex(self.trade(self.code()).headers["Set-Cookie"], r"Max-Age=7[12]\d\d;")
        made = json.loads(self.local("token", "create", "--json", "--role", "admin", "--expires", "1h", "b"))
        self.tokens["brief"] = made["token"]
        cookie = self.trade(self.code("brief")).headers["Set-Cookie"]
        self.assertLessEqual(int(re.search(r"Max-Age=(\d+)", cookie)[1]), 3600)
        browser, unused = self.session(self.code("brief")), self.code("brief")
        for path in ["/api/v1/logins", "/api/v1/tokens"]:
            self.assertEqual(self.call(None, path, "POST", {}, **browser).status, 403)
        feed = self.connect()
        feed.request("GET", "/api/v1/events/stream", headers=browser)
        stream = feed.getresponse()
        self.local("token", "revoke", made["id"])
        self.assertEqual([self.who(**browser), self.trade(unused).status], [401, 401])
        self.assertEqual(set(stream.read()), set(b":\n"))

    def test_codes_and_sessions_expire_and_are_dropped(self):
        first = self.serve()
        login = self.call("user", "/api/v1/logins", "POST").json
        self.assertLessEqual(login["expires"], time.time() + 300)
        browser = self.session(self.code())
        self.sql("UPDATE logins SET expires = expires - 300")
        self.assertEqual([self.trade(login["code"]).status, self.who(**browser)], [401, "alice user session"])
        self.sql("UPDATE logins SET expires = expires - 43200")
        self.assertEqual(self.who(**browser), 401)
        kept = self.code()
        first.kill()
        self.serve()
        eventually("retention has run",
                   lambda: b'_seconds{task="retention"}' in self.call("feed", "/metrics").body)
        self.sql("UPDATE logins SET expires = expires + 86400")
        self.assertEqual([self.trade(login["code"]).status, self.trade(kept).status], [401, 200])

    def test_a_munge_users_session_has_their_present_role(self):
        self.start_munge()
        self.serve()
        browser = self.session(json.loads(self.output("--server", self.url, "login", "--json"))["code"])
        self.assertRegex(self.who(**browser), " admin session$")
        # The test's own user runs the server, and so is an admin for good.
        self.sql("UPDATE logins SET name = 'erin'")
        self.assertEqual(self.who(**browser), "erin user session")
        self.sql("INSERT INTO standings VALUES ('erin', 0, 'physics')")
        self.assertEqual(self.who(**browser), "erin coordinator session")

    def test_of_racing_uses_on_two_servers_one_wins(self):
        places = []
        for _ in range(2):
            self.serve()
            places.append(self.url)
        names = set()
        for _ in range(5):
            body = json.dumps({"code": self.code()})
            connections = []
            for self.url in places * 3:
                connections.append(self.connect())

            def use(connection, body=body):
                connection.request("POST", SESSION, body, OWN)
                return connection.getresponse().status
            with ThreadPoolExecutor(6) as pool:
                self.assertEqual(sorted(pool.map(use, connections)), [200] + [401] * 5)
        for self.url in places:
            names.add(self.session(self.code())["Cookie"].split("=")[0])
        self.assertEqual(len(names), 2, "each port has a cookie of its own")

    def test_another_sites_page_is_refused(self):
        self.serve(*self.make_certificate(), **self.write_secret())
        self.assertIn("; Secure", self.trade(self.code()).headers["Set-Cookie"])
        proxy = {"Jobfit-Proxy-Secret": SECRET, "X-Remote-User": "alice"}
        cookie = {"Cookie": self.session(self.code())["Cookie"]}
        for ambient in [cookie, proxy]:
            self.assertEqual([self.call(None, ME, **ambient, **{"Sec-Fetch-Site": site}).status
                              for site in ["same-origin", "none", "same-site", "cross-site"]],
                             [200, 200, 403, 403])
            self.assertEqual([self.call(None, "/api/v1/jobs/1/cause", "PUT", {"cause": "crash"}, **ambient,
                                        **more).status for more in [{}, OWN]], [403, 200])
        code = self.code()
        foreign = {"Sec-Fetch-Site": "cross-site", "Origin": "https://example.org"}
        self.assertEqual([self.call(None, SESSION, "POST", {"code": code}).status,
                          self.trade(code, **foreign).status, self.trade(code).status], [403, 403, 200])
        for answer, status in [(self.call("user", ME, **foreign, **cookie), 200),
                               (self.call(None, ME, "OPTIONS", **foreign), 401)]:
            self.assertEqual(answer.status, status)
            self.assertNotIn("access-control", str(answer.headers).lower())

    def test_polls_and_failed_logins_do_not_flood_the_log(self):
        self.serve()
        alice, boss = (self.session(self.code(role)) for role in ["user", "admin"])
        before, began = len(self.entries()), time.monotonic()
        for _ in range(5):
            for headers in [alice, boss, {"Authorization": "Bearer " + self.tokens["user"]}]:
                self.call(None, ME, **headers)
            for path in ["/api/v1/nodes", "/api/v1/nodes/n1", "/api/v1/jobs/1"]:
                self.call(None, path, **boss)
            self.assertEqual(self.trade("wrong").status, 401)
        actions = [each["action"] for each in self.entries()[before:]]
        paths = ["me", "nodes", "nodes/n1", "jobs/1"]
        self.assertEqual([actions.count("GET /api/v1/" + path) for path in paths], [2 + 5, 1, 1, 5])
        self.assertIn(actions.count("session.refused"), range(1, 2 + int(time.monotonic() - began) // 60))
        for body in [b"code", b'{"code": 1}', {"code": "x" * 2000}]:
            self.assertEqual(self.call(None, SESSION, "POST", body, **OWN).status, 400)


class Proxy(Browser):
    def test_weak_secrets_and_bad_settings_are_refused_at_the_start(self):
        def refusal(variables):
            done = self.run_jobfit("serve", "--db", self.db, "--listen", "127.0.0.1:0", **variables)
            self.assertNotEqual(done.returncode, 0)
            return done.stderr

        self.assertIn("at least 32", refusal(self.write_secret("short")))
        self.assertIn("chmod 600", refusal(self.write_secret(mode=0o640)))
        self.assertIn("cannot open", refusal({"JOBFIT_PROXY_SECRET_FILE": "absent"}))
        self.assertIn("not the name of a header", refusal({"JOBFIT_PROXY_USER_HEADER": "X User"}))
        self.assertIn("not a server's URL", refusal({"JOBFIT_PUBLIC_URL": "hpc.example.org"}))

    def test_only_the_secret_makes_the_header_count(self):
        def said(user, secret=SECRET, **more):
            return {"Jobfit-Proxy-Secret": secret, "Remote-Name": user, **more}

        self.serve(JOBFIT_PROXY_USER_HEADER="Remote-Name")
        self.assertEqual([self.who(**said("alice", secret)) for secret in [SECRET, ""]], [401, 401])
        self.serve("--admins", "boss", JOBFIT_PROXY_USER_HEADER="Remote-Name", **self.write_secret())
        self.sql("INSERT INTO standings VALUES ('carol', 0, 'physics')")
        self.assertEqual([self.who(**said(user)) for user in ["alice", "carol", "boss", "", "alice, boss"]],
                         ["alice user proxy", "carol coordinator proxy", "boss admin proxy", 401, 401])
        self.assertEqual([self.who(**said("boss", secret)) for secret in ["", SECRET[:-1], SECRET + "0"]],
                         [401] * 3)
        self.assertEqual(self.who(**said("alice", Authorization="Bearer the.proxys.own")), "alice user proxy")
        self.assertRegex(self.who(**said("boss", Authorization="Bearer " + self.tokens["user"])),
                         "^alice user token")
        for path in ["/api/v1/logins", "/api/v1/tokens"]:
            self.assertEqual(self.call(None, path, "POST", {}, **said("boss"), **OWN).status, 403)

    def test_through_nginx_as_the_manual_sets_it_up(self):
        self.need(Path(NGINX).exists(), "nginx")
        self.serve("--public-url", "https://hpc.example.org/jobfit", **self.write_secret())
        manual = (SOURCE / "docs/admin-guide.md").read_text()
        [location] = re.findall(r"```nginx\n(.*?)```", manual, re.S)
        location = location.replace("http://127.0.0.1:8642", self.url).replace("/etc/nginx", str(self.home))
        (self.home / "jobfit.users").write_text("alice:{PLAIN}word\n")
        (self.home / "jobfit-secret.conf").write_text(f'proxy_set_header Jobfit-Proxy-Secret "{SECRET}";\n')
        # One strips the prefix, one leaves it on, and one logs nobody in.
        servers = {"strips": location, "keeps": location.replace(self.url + "/", self.url),
                   "open": re.sub("(auth_basic|include).*", "", location)}
        (self.home / "nginx.conf").write_text(
            "daemon off; master_process off; pid nginx.pid; events {} http { access_log off; "
            + "".join(f"{kind}_temp_path temp; "
                      for kind in ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"])
            + "".join(f"server {{ listen unix:{self.home}/{name}; {text} }}"
                      for name, text in servers.items()) + "}")
        self.start([NGINX, "-p", self.home, "-c", "nginx.conf", "-e", "stderr"])
        eventually("nginx is up", (self.home / "nginx.pid").exists)

        def through(name):
            def connect():
                connection = ServerTest.connect(self)
                connection.sock = socket.socket(socket.AF_UNIX)
                connection.sock.connect(str(self.home / name))
                return connection
            self.connect = connect

        forged = {"X-Remote-User": "root"}
        alice = {"Authorization": "Basic " + base64.b64encode(b"alice:word").decode(), **forged}
        for name in ["strips", "keeps"]:
            through(name)
            self.assertIn(b'<div id="app">', self.call(None, "/jobfit/", **alice).body)
            self.assertEqual([self.who("/jobfit" + ME, **each) for each in [alice, forged]],
                             ["alice user proxy", 401])
            self.assertEqual([self.call(None, f"/jobfit/api/v1/jobs/{job}/cause", "PUT", {"cause": "crash"},
                                        **alice, **OWN).status for job in [1, 2]], [200, 404])
        through("strips")
        self.assertEqual([self.who("/jobfit-api" + ME, **each) for each in [alice, forged]], [401, 401])
        self.assertEqual(self.call("user", "/jobfit-api" + ME).json["name"], "alice")
        # It is the server that refuses this, and not nginx for its size.
        self.assertEqual(self.call("agent", "/jobfit-api/api/v1/series", "POST", bytes(2 << 20)).status, 400)
        through("open")
        self.assertEqual(self.who("/jobfit" + ME, **alice), 401)
        code = self.call("user", "/jobfit/api/v1/logins", "POST").json["code"]
        cookie = self.trade(code, "/jobfit" + SESSION).headers["Set-Cookie"].split(";")[0]
        self.assertEqual(self.who("/jobfit" + ME, Cookie=cookie), "alice user session")
