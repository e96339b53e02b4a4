"""The clock steps forwards and backwards, for the server and the agent alone."""
import time
import unittest

import stores
from delivery import DeliveryTest
from harness import POSTGRES, eventually
from seeded import DAY, ROUNDS, Clock


class Steps(DeliveryTest):
    def setUp(self):
        super().setUp()
        self.clock = Clock(self)

    def test_a_stream_keeps_the_clock_that_it_began_with(self):
        began = time.time()
        self.serve(**self.clock.variables)
        self.start_agent(**self.clock.variables)
        self.await_sample_after(0)
        for turn in range(ROUNDS):
            self.clock.step_to((1 if turn % 2 else -1) * self.random.randint(60, 400 * DAY))
            self.await_sample_after(time.time() + 0.5)
        times = self.assert_all_delivered()
        self.assertTrue(began - 2 < times[0] and times[-1] < time.time() + 2)

    @unittest.skipIf(POSTGRES, "the store plays no part")
    def test_an_agent_that_starts_in_the_past_goes_on_after_a_gap(self):
        self.serve()
        self.start_agent()
        eventually("there are a few samples", lambda: len(self.times()) > 5)
        last = max(self.times())
        self.kill_agent()
        self.clock.step_to(-self.random.randint(3600, DAY))
        self.start_agent(**self.clock.variables)
        self.assert_all_delivered(after=last + 60.5)

    def upkeep_at(self, offset):
        """Returns the number of streams, after a server has started and applied retention with that clock."""
        self.clock.step_to(offset)
        server = self.serve(**self.clock.variables, JOBFIT_SERIES_DAYS="1")
        eventually("retention has run", lambda: self.has_run("retention"))
        self.kill_server(server)
        return len(stores.tables_of(self.db)["series_streams"])

    def test_retention_takes_no_leap_on_trust(self):
        server = self.serve()
        self.start_agent()
        self.await_sample_after(0)
        eventually("retention has run", lambda: self.has_run("retention"))
        self.kill_agent()
        self.kill_server(server)
        self.assertEqual(self.upkeep_at(-self.random.randint(DAY, 4000 * DAY)), 1)
        leap = self.random.randint(2 * DAY, 4000 * DAY)
        # Each run believes six more hours of it, and series are kept for a day.
        self.assertEqual([self.upkeep_at(leap) for _ in range(3)], [1, 1, 1])
        self.upkeep_at(leap)
        self.assertEqual(self.upkeep_at(leap), 0)
        self.whole_jobs()

    def test_tokens_follow_the_clock_but_a_revoked_one_stays_so(self):
        def statuses(offset):
            self.clock.step_to(offset)
            return [self.call(name, "/api/v1/me").status for name in ["admin", "brief", "user"]]
        self.tokens["brief"] = self.local("token", "create", "--expires", "1d", "bob").strip()
        self.local("token", "revoke", self.tokens["user"].split("_")[1])
        self.serve(**self.clock.variables)
        self.assertEqual(statuses(self.random.randint(2 * DAY, 400 * DAY)), [200, 401, 401])
        self.assertEqual(statuses(-self.random.randint(DAY, 400 * DAY)), [200, 200, 401])
        self.assertEqual(statuses(0), [200, 200, 401])
        self.assertIn("The chain is whole", self.remote("admin", "audit", "--verify"))

    def test_a_card_that_was_dated_ahead_can_be_reported_on_again(self):
        def report(model):
            self.node.put("", {"cards": f"card uuid=GPU-a name={model} minor=0 memory={40 << 30} busy=0\n"})
            self.start_agent(**self.clock.variables)
            eventually("the report has arrived", lambda: model in self.remote("admin", "gpus", "--all"))
            self.kill_agent()
        self.serve()
        self.clock.step_to(self.random.randint(DAY, 400 * DAY))
        report("A100")
        self.clock.step_to(0)
        report("H100")
