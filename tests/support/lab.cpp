#include "support/lab.h"

#include <algorithm>
#include <filesystem>
#include <random>

#include "base/text.h"

namespace jobfit {
namespace {

constexpr const char* kLab = JOBFIT_SOURCE_DIR "/tests/lab/slurm-lab";

/// The cluster of this program's run, found or started by the first test that needs it.
class Cluster {
 public:
  static const Cluster& get() {
    static const Cluster cluster;
    return cluster;
  }
  Cluster(const Cluster&) = delete;
  Cluster& operator=(const Cluster&) = delete;

  std::string folder;
  /// Why the lab cannot run here; empty if it can.
  std::string obstacle;

 private:
  Cluster()
      : folder(
            std::filesystem::absolute(environment_value("SLURM_LAB_DIR")
                                          .value_or(fmt::format("/tmp/jobfit-lab-{}", getpid())))) {
    setenv("SLURM_LAB_DIR", folder.c_str(), 1);
    if (run_command({kLab, "exec", "true"}).code != 0) {
      if (const Outcome check = run_command({kLab, "check"}); check.code != 0) {
        obstacle = check.err;
        return;
      }
      output_of(run_command({kLab, "up"}));
      ours_ = true;
    }
    output_of(run_command({kLab, "add", JOBFIT_PROGRAM}));
  }
  ~Cluster() {
    if (ours_) {
      if (const auto child = start_process({.words = {kLab, "down"}}); child.ok()) {
        wait_for(*child);
      }
    }
  }

  bool ours_ = false;
};

std::string random_letters() {
  std::random_device random;
  std::string letters(8, ' ');
  // None of them is a hexadecimal digit, so no run of them looks like a number.
  std::ranges::generate(letters, [&] { return static_cast<char>('g' + random() % 20); });
  return letters;
}

std::string first_word(std::string_view text) {
  return std::string(text.substr(0, text.find_first_of(" \n")));
}

/// What a line of slurm.conf sets: two lines with the same subject cannot both stay.
std::string subject_of(std::string_view line) {
  const bool named = line.starts_with("NodeName=") || line.starts_with("PartitionName=");
  return first_word(named ? line : take_until(line, '='));
}

void put(const std::string& path, std::string_view bytes) {
  std::filesystem::create_directories(std::filesystem::path(path).parent_path());
  must(must(File::create(path)).write(bytes));
}

}  // namespace

Words LabUser::command(const Words& words) const {
  Words all = {kLab, "exec", "-u", name_, "env", "-C", path(""), "HOME=" + home_, "TZ=UTC"};
  for (const auto& [name, value] : environment) {
    all.push_back(fmt::format("{}={}", name, value));
  }
  all.insert(all.end(), words.begin(), words.end());
  return all;
}

Outcome LabUser::run(const Words& words, std::string_view input) const {
  return run_command(command(words), input);
}

Outcome LabUser::shell(const std::string& line, std::string_view input) const {
  return run({"bash", "-c", line}, input);
}

std::string LabUser::output(const Words& words, std::string_view input) const {
  return output_of(run(words, input));
}

nlohmann::json LabUser::json(Words words, std::string_view input) const {
  words.insert(words.begin(), {"jobfit", "--json"});
  return nlohmann::json::parse(output(words, input));
}

std::string LabUser::submit(Words words, std::string_view input) const {
  words.insert(words.begin(), "sbatch");
  return job_id_in(output(words, input));
}

std::string LabUser::path(std::string_view name) const {
  if (home_.empty()) {
    home_ = fmt::format("{}/home/{}/{}", Cluster::get().folder, name_, random_letters());
    output_of(run_command({kLab, "exec", "-u", name_, "mkdir", home_}));
  }
  return fmt::format("{}/{}", home_, name);
}

std::string LabUser::write(std::string_view name, std::string_view bytes) const {
  output({"sh", "-c", R"sh(mkdir -p "${0%/*}" && cat >"$0" && chmod +x "$0")sh", path(name)},
         bytes);
  return path(name);
}

std::string job_id_in(const std::string& output) {
  constexpr std::string_view kDigits = "0123456789";
  const size_t begin = output.find_first_of(kDigits);
  if (begin == std::string::npos) {
    throw std::runtime_error("no job id in: " + output);
  }
  return output.substr(begin, output.find_first_not_of(kDigits, begin) - begin);
}

void LabTest::SetUp() {
  const std::string& obstacle = Cluster::get().obstacle;
  if (!obstacle.empty()) {
    SKIP_OR_FAIL(obstacle);
  }
  in_lab_ = true;
  letters_ = random_letters();
  prepare();
}

void LabTest::TearDown() {
  if (!in_lab_) {
    return;
  }
  for (const auto& [path, bytes] : original_files_) {
    if (bytes) {
      put(path, *bytes);
    } else {
      std::filesystem::remove(path);
    }
  }
  for (const char* daemon : {"slurmdbd", "slurmctld", "slurmd"}) {
    if (std::ranges::count(stopped_, daemon) > 0) {
      start(daemon);
    }
  }
  root.environment.clear();
  eventually("the test's jobs have gone", [&] {
    return output_of(root.shell("set -o pipefail; squeue -aho %F | sort -u | "
                                "xargs -r sh -c 'scancel -Q \"$@\"; echo some' -"))
        .empty();
  });
  if (restarted_) {
    restart();
  }
  for (const Words& words : afterwards_) {
    const Outcome outcome = root.run(words);
    EXPECT_EQ(outcome.code, 0) << words.front() << ": " << outcome.out << outcome.err;
  }
}

std::string LabTest::unique(std::string_view stem) const {
  return std::string(stem) + letters_;
}

int LabTest::slurm_version() const {
  const std::string text = root.output({"sbatch", "--version"});
  const std::string version = text.substr(text.find(' ') + 1);
  return 100 * std::stoi(version) + std::stoi(version.substr(3));
}

void LabTest::await_state(const std::string& job, const std::string& state) const {
  eventually(fmt::format("job {} is {}", job, state), [&] {
    return first_word(root.run({"squeue", "-ho", "%T", "-t", "all", "-j", job}).out) == state;
  });
}

std::string LabTest::await_end(const std::string& job) const {
  eventually(fmt::format("job {} has ended", job), [&] {
    const std::string ends = root.run({"sacct", "-nPo", "End", "-j", job}).out;
    // A short job's end can reach the database seconds before its start, which has the request.
    return !ends.empty() && ends.find("Unknown") == std::string::npos &&
           !accounted(job, "Partition").empty();
  });
  return first_word(accounted(job, "State"));
}

std::string LabTest::accounted(const std::string& job, const std::string& field) const {
  const std::string rows = root.output({"sacct", "-nPXo", field, "-j", job});
  return rows.substr(0, rows.find('\n'));
}

void LabTest::write_etc(const std::string& name, std::string_view bytes) {
  const std::string path = Cluster::get().folder + "/etc/" + name;
  original_files_.try_emplace(
      path, std::filesystem::exists(path) ? std::optional(contents_of(path)) : std::nullopt);
  put(path, bytes);
  root.output({"chmod", "a+rX", path, std::filesystem::path(path).parent_path()});
}

void LabTest::configure_clients(const Words& lines) {
  const std::string before = contents_of(Cluster::get().folder + "/etc/slurm/slurm.conf");
  Words all;
  for (const std::string_view line : split(before, '\n')) {
    all.emplace_back(line);
  }
  for (const std::string& line : lines) {
    const auto old = std::ranges::find(all, subject_of(line), subject_of);
    (old == all.end() ? all.emplace_back() : *old) =
        line.find('=') == std::string::npos ? "" : line;
  }
  write_etc("slurm/slurm.conf", join(all, "\n") + "\n");
}

void LabTest::configure(const Words& lines) {
  configure_clients(lines);
  restarted_ = true;
  restart();
}

void LabTest::restart() {
  stop("slurmd");
  stop("slurmctld");
  start("slurmctld");
  start("slurmd");
}

void LabTest::stop(const std::string& daemon) {
  output_of(run_command({kLab, "stop", daemon}));
  stopped_.push_back(daemon);
}

void LabTest::start(const std::string& daemon) {
  output_of(run_command({kLab, "start", daemon}));
  std::erase(stopped_, daemon);
}

}  // namespace jobfit
