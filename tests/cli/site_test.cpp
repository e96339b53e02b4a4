#include "formats/site_file.h"
#include "store/sites.h"
#include "store/store.h"
#include "support/expect.h"
#include "support/program.h"

namespace jobfit {
namespace {

using nlohmann::json;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

constexpr std::string_view kTwoUsers = R"(version = 1
  cluster = "stored"
  qos = [{ name = "normal" }, { name = "long" }]
  association = [{ account = "guests", qos = ["normal"] },
                 { user = "alice", account = "physics\u001b[2J" },
                 { user = "o'neil", account = "biology" }])";

class SiteCommand : public testing::Test {
 public:
  SiteCommand() { jobfit.environment["JOBFIT_DB"] = jobfit.path("jobs.db"); }

  [[nodiscard]] store::Store open() const {
    return must(store::Store::open(jobfit.path("jobs.db"), store::Store::IfAbsent::kCreate));
  }
  Status save(const Site& site) const { return store::replace_site(open().database(), site); }
  [[nodiscard]] json accounts_of(const std::string& user) const {
    json accounts = json::array();
    const json site = jobfit.json({"site", "--user", user});
    for (const json& association : site["associations"]) {
      accounts.push_back(association["account"]);
    }
    return accounts;
  }

  Program jobfit;
};

TEST_F(SiteCommand, ShowsTheExample) {
  const std::string text = jobfit.output({"site", "--site", kExampleSite});
  EXPECT_THAT(text, ContainsRegex("cpu-long +0 +7-00:00:00 +4 +a job at most gres/gpu=0\n"));
  EXPECT_THAT(text, ContainsRegex("gpu +2 +96 +768G +2g.10gb:4,3g.20gb:4\n"));
  EXPECT_THAT(text, HasSubstr("gpu-small,cpu-long,short*,gpu"));

  const json site = jobfit.json({"site", "--site", kExampleSite});
  EXPECT_EQ(site["partitions"][0]["defaults"], json::parse(R"({"time_s": null, "cpus_per_gpu": 12,
    "memory_per_cpu_bytes": 8589934592, "memory_per_node_bytes": null,
    "memory_per_gpu_bytes": null})"));
  EXPECT_EQ(site["partitions"][0]["billing_weights"]["mem_per_byte"], 0.125 / kGiB);
  EXPECT_EQ(site["qos"][2]["max_time_s"], 1800);
}

TEST_F(SiteCommand, SaysWhatToDoWithNoSiteOrABadOne) {
  EXPECT_THAT(jobfit.run({"site"}).err, HasSubstr("run jobfit sync"));
  const Outcome bad = jobfit.run({"site", "--site", jobfit.write("s.toml", "version = 1\nx = 1")});
  EXPECT_EQ(bad.code, 1);
  EXPECT_THAT(bad.err, HasSubstr("s.toml: line 2: x"));
  EXPECT_EQ(jobfit.run({"site", "--toml", "--json"}).code, 2);
}

TEST_F(SiteCommand, AUserHasTheirOwnAssociationsOrElseEveryones) {
  const Site site = must(formats::parse_site(kTwoUsers));
  must(save(site));
  EXPECT_EQ(accounts_of("o'neil"), json::array({"biology"}));
  EXPECT_EQ(accounts_of("nobody"), json::array({"guests"}));
  EXPECT_THAT(jobfit.output({"site", "--user", "nobody"}), Not(HasSubstr("long")));
  EXPECT_THAT(jobfit.output({"site", "--user", "alice"}), Not(HasSubstr("\x1b")));
  EXPECT_EQ(must(formats::parse_site(jobfit.output({"site", "--toml"}))), site);
  EXPECT_EQ(jobfit.json({"site", "--site", kExampleSite})["cluster"], "example");

  must(open().database().run(R"(UPDATE site SET toml = 'damaged' WHERE "user" = 'alice')"));
  EXPECT_EQ(accounts_of("o'neil"), json::array({"biology"}));
  EXPECT_THAT(jobfit.run({"site", "--user", "alice"}).err, HasSubstr("jobfit sync replaces"));
}

TEST_F(SiteCommand, SavingReplacesAllOrNothing) {
  Site site = must(formats::parse_site(kTwoUsers));
  must(save(site));
  site.qos.clear();
  EXPECT_THAT(error_of(save(site)), HasSubstr("no [[qos]] is named 'normal'"));
  EXPECT_EQ(accounts_of("o'neil"), json::array({"biology"}));
  site.associations.clear();
  must(save(site));
  EXPECT_THAT(jobfit.run({"site", "--user", "o'neil"}).err, HasSubstr("no association"));
}

}  // namespace
}  // namespace jobfit
