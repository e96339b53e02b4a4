#include "formats/site_file.h"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "formats/site_keys.h"
#include "support/expect.h"
#include "support/generate.h"
#include "support/scratch.h"

namespace jobfit::formats {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

Result<Site> parse(const std::string& body) {
  return parse_site("version = 1\n" + body);
}

TEST(SiteFile, ReadsTheExample) {
  const Site site = must(read_site_file(kExampleSite));
  EXPECT_EQ(site.find_qos("gpu-small")->limits,
            (Limits{.max_time = Seconds(86400),
                    .max_jobs = 1,
                    .max_per_job = {{"gres/gpu", 1}, {"gres/gpu:3g.20gb", 0}, {"gres/gpu:a100", 0}},
                    .min_per_job = {{"gres/gpu", 1}}}));
  EXPECT_EQ(
      site.find_qos("cpu-long")->limits,
      (Limits{.max_time = Seconds(7 * 86400), .max_jobs = 4, .max_per_job = {{"gres/gpu", 0}}}));
  EXPECT_EQ(site.find_qos("short")->limits, (Limits{.max_time = Seconds(1800), .max_jobs = 20}));
  EXPECT_EQ(site.find_qos("gpu")->limits.max_jobs, 4);
  const Partition& gpu = *site.find_partition("gpu");
  EXPECT_EQ(gpu.defaults, (Defaults{.memory_per_cpu = Bytes(8 * kGiB), .cpus_per_gpu = 12}));
  EXPECT_EQ(gpu.billing_weights.at("mem") * 8 * kGiB, 1);
  EXPECT_EQ(gpu.nodes.at(1).gpus.at("2g.10gb"), 4);
  ASSERT_EQ(site.associations.size(), 1);
  EXPECT_EQ(site.associations[0].default_qos, "short");
  EXPECT_THAT(site.associations[0].qos, ElementsAre("gpu-small", "cpu-long", "short", "gpu"));
}

TEST(SiteFile, APartitionsDefaultsOutrankTheClusters) {
  const Site site = must(parse(R"(
    defaults = { time = "30", memory_per_cpu = "1.5G", cpus_per_gpu = 4 }
    [[partition]]
    name = "a"
    [[partition]]
    name = "b"
    defaults = { time = "UNLIMITED", memory_per_node = "64 GiB" })"));
  EXPECT_EQ(
      site.partitions[0].defaults,
      (Defaults{.time = Seconds(1800), .memory_per_cpu = Bytes(1536 * kMiB), .cpus_per_gpu = 4}));
  EXPECT_EQ(site.partitions[1].defaults,
            (Defaults{.memory_per_node = Bytes(64 * kGiB), .cpus_per_gpu = 4}));
  EXPECT_FALSE(site.enforces_associations);
}

TEST(SiteFile, NamesTheLineAndTheFault) {
  const std::string qos = "[[qos]]\nname = 'q'\n";
  const std::string partition = "[[partition]]\nname = 'p'\n";
  const std::string nodes = partition + "[[partition.nodes]]\n";
  const std::vector<std::pair<std::string, std::string>> faults = {
      {"clutser = 'x'", "line 2: clutser: not a key of a site file"},
      {"[qos]\nname = 'q'", "line 2: qos: begin each with [[qos]]"},
      {"[[qos]]\npriority = 1", "line 2: [[qos]] needs name"},
      {qos + "max_wall = '1'", "line 4: max_wall: not a key of [[qos]], which has name,"},
      {qos + "max_time = 12:00:00", "line 4: max_time: must be text in quotes"},
      {qos + "max_time = '24h'", "line 4: max_time: '24h' is not a time limit"},
      {qos + "max_jobs = '4'", "line 4: max_jobs: must be a whole number"},
      {qos + "max_jobs = -1", "line 4: max_jobs: must be a whole number"},
      {qos + "usage_factor = nan", "line 4: usage_factor: must be a number"},
      {qos + "usage_factor = true", "line 4: usage_factor: must be a number"},
      {qos + "preemptible = 1", "line 4: preemptible: must be true or false"},
      {qos + "max_per_job = { gpu = 1 }", "line 4: max_per_job: 'gpu' is not a resource"},
      {qos + "max_per_job = { mem = '8' }", "line 4: max_per_job: mem: '8' is not a size"},
      {qos + "max_per_job = { mem = '9999999999T' }", "is not a size"},
      {qos + "[[qos]]\nname = 'Q'", "line 5: name: 'Q' is given twice"},
      {partition + "allow_qos = [\n'x']", "line 5: allow_qos: no [[qos]] is named 'x'"},
      {partition + "allow_qos = 'x'", "line 4: allow_qos: must be a list"},
      {partition + "billing_weights = { mem = 1 }",
       "mem: must be text in quotes, such as \"0.25G\""},
      {partition + "default = true\n[[partition]]\nname = 'b'\ndefault = true", "line 7: default"},
      {nodes + "cpus = 4", "line 4: [[partition.nodes]] needs memory"},
      {nodes + "cpus = 4\nmemory = '1G'\ncpu_step = 0", "line 7: cpu_step: must be at least 1"},
      {nodes + "gpus = { 2g.10gb = 1 }", "line 5: gpus: a type with a dot needs quotes"},
      {"[defaults]\nmemory_per_cpu = '1G'\nmemory_per_node = '2G'", "line 4: memory_per_node"},
      {"[[association]]\npartition = 'p'", "line 3: partition: no [[partition]] is named 'p'"},
      {"[[association]]\ndefault_qos = 'q'", "line 3: default_qos: no [[qos]] is named 'q'"},
      {"[[association]]\nfair_share = 2", "line 3: fair_share: must be from 0 to 1"},
      {"[[association]]\n[[association]]", "line 3: another [[association]]"},
      {"cluster = \"x", "line 2: "},
      {fmt::format("a{:.>2000}", ""), "line 2: more than 1000 dots"},
  };
  for (const auto& [body, message] : faults) {
    EXPECT_THAT(error_of(parse(body)), HasSubstr(message)) << body;
  }
  EXPECT_THAT(error_of(parse_site("")), HasSubstr("begins with version = 1"));
  EXPECT_THAT(error_of(parse_site("version = 2\nnew_key = 1")), HasSubstr("upgrade jobfit"));
}

TEST(SiteFile, ReadsWhatWindowsSaves) {
  const Scratch scratch;
  const std::string text = "version = 1\r\ncluster = \"caf\xe9\"\r\n";
  std::string wide = "\xff\xfe";
  for (const char c : text) {
    wide.append({c, '\0'});
  }
  for (const std::string& bytes :
       {text, wide, std::string("\xef\xbb\xbfversion = 1\rcluster = \"café\"\r")}) {
    EXPECT_EQ(must(read_site_file(scratch.write("site.toml", bytes))).cluster, "café");
  }
}

std::string any_text() {
  const Names pieces = {"a",    "B",      "2g.10gb", " ", "\"",       "\\", "\n",
                        "\x1b", "\u009b", "é",       "#", "\n\u0301", "'"};
  std::string text;
  for (int64_t left = below(4); left > 0; --left) {
    text += pieces[below(std::ssize(pieces))];
  }
  return text;
}

/// Gives every key of an object any value that its type allows, or leaves it.
struct Filler {
  static void fill(bool& field) { field = !field; }
  static void fill(int64_t& field) { field = 1 + below(kMaxCount); }
  static void fill(double& field) { field = amount(below(1000)) / 999; }
  static void fill(Bytes& field) { field = Bytes(below(kGiB) << below(31)); }
  static void fill(Seconds& field) { field = Seconds(60 * below(below(2) == 0 ? 2 : kMiB)); }
  static void fill(Time& field) { field = at(below(4 * kGiB)); }
  static void fill(std::string& field) { field = any_text(); }
  static void fill(std::map<std::string, int64_t>& gpus) {
    for (int64_t left = below(3); left > 0; --left) {
      gpus[any_text()] = below(3);
    }
  }
  static void fill(GpuSizes& sizes) { sizes[any_text()] = Bytes((1 + below(200)) * kGiB); }
  static void fill(Amounts& field) {
    field = {{"mem", amount(below(kMiB) * 1000)}, {"gres/" + any_text(), amount(below(kMiB)) / 7}};
  }
  template <class T>
  static void fill(std::optional<T>& field) {
    fill(field.emplace());
  }
  template <class T>
  static void fill(std::vector<T>& items) {
    items.resize(below(4));
    for (T& item : items) {
      fill(item);
    }
  }
  template <class T>
  static void fill(T& object) {
    for_each_key(
        [](std::string_view, auto& field) {
          if (below(2) == 0) {
            fill(field);
          }
        },
        object);
  }
};

Site any_site() {
  Site site;
  Filler::fill(site);
  Filler::fill(site.qos);
  Filler::fill(site.partitions);
  Filler::fill(site.associations);
  int serial = 0;
  for (Qos& qos : site.qos) {
    qos.name += fmt::format("-{}", ++serial);
  }
  const auto a_qos = [&] { return site.qos.empty() ? "" : site.qos.back().name; };
  const auto some_qos = [&] { return Names(site.qos.empty() ? 0 : below(2), a_qos()); };
  for (Partition& partition : site.partitions) {
    partition.name += fmt::format("-{}", ++serial);
    partition.is_default &= &partition == site.partitions.data();
    partition.qos = a_qos();
    partition.allow_qos = some_qos();
    partition.deny_qos = some_qos();
    if (partition.defaults.memory_per_cpu) {
      partition.defaults.memory_per_node.reset();
    }
    if (partition.billing_weights.contains("mem")) {
      partition.billing_weights["mem"] = 1 / (partition.billing_weights["mem"] + 3);
    }
  }
  for (Association& association : site.associations) {
    association.account += fmt::format("-{}", ++serial);
    association.partition = site.partitions.empty() ? "" : site.partitions[0].name;
    association.qos = some_qos();
    association.default_qos = a_qos();
  }
  return site;
}

RC_GTEST_PROP(SiteFile, AnySiteComesBackAsItWas, ()) {
  const Site site = any_site();
  const std::string text = site_toml(site);
  RC_LOG(text);
  RC_ASSERT(must(parse_site(text)) == site);
  RC_ASSERT(text.find('\x1b') == std::string::npos);
  RC_ASSERT(text.find("\u009b") == std::string::npos);
}

}  // namespace
}  // namespace jobfit::formats
