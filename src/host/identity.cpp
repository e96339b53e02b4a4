#include <algorithm>

#include "base/text.h"
#include "host/collectors.h"
#include "host/process.h"
#include "job/container_id.h"

namespace jobfit::host {
namespace {

/// It is apart from the other readers of /proc since a title or an environment is in the process's
/// own memory, and reading that waits for as long as a page fault on a dead file server does.
class IdentityCollector : public Collector {
 public:
  IdentityCollector(SharedFolder proc, Members members, const JobCgroup& job)
      : Collector("identity", false),
        proc_(std::move(proc)),
        members_(std::move(members)),
        has_number_(all_digits(job.job_id) || is_container_id(job.job_id)),
        has_uid_(job.uid) {}

  Status read(Pass /*pass*/, Findings& found) override {
    if (has_number_ && has_uid_ && has_age_) {
      return {};
    }
    TRY_ASSIGN(const std::vector<int> pids, members_.list());
    std::vector<std::pair<int64_t, int>> tasks;
    for (const int pid : pids) {
      const auto stat = read_stat(*proc_, pid);
      const auto status = proc_->read(file_of(pid, "status"));
      const auto uid = status.ok() ? keyed(*status, "Uid") : std::nullopt;
      if (!stat.ok() || !uid) {
        continue;
      }
      found.age = std::max(found.age, age_of(*stat));
      // Root runs slurmstepd, and the sleep that holds the extern step.
      if (uid != 0 && !has_uid_) {
        found.uid = uid;
        has_uid_ = true;
      }
      if (!is_slurmstepd(*stat)) {
        tasks.emplace_back(stat->started, pid);
      } else if (uid == 0) {
        look_for_number(pid, "cmdline", job_in_title, found);
      }
    }
    has_age_ = has_age_ || found.age;
    // The oldest is the likeliest to have the environment that Slurm gave it.
    std::ranges::sort(tasks);
    for (const auto& task : tasks) {
      look_for_number(task.second, "environ", job_in_environment, found);
    }
    return {};
  }

 private:
  [[nodiscard]] std::optional<Millis> age_of(const ProcessStat& stat) const {
    const auto text = proc_->read("uptime");
    const auto uptime = text.ok() ? parse_real(text->substr(0, text->find(' '))) : std::nullopt;
    if (!uptime || *uptime < 0 || *uptime > amount(kMaxSeconds)) {
      return std::nullopt;
    }
    return Millis(static_cast<int64_t>(*uptime * 1000)) - from_ticks(stat.started);
  }

  void look_for_number(int pid, std::string_view file,
                       std::optional<std::string> (*parse)(std::string_view), Findings& found) {
    if (has_number_) {
      return;
    }
    if (const auto text = proc_->read_list(file_of(pid, file)); text.ok()) {
      found.job_id = parse(*text);
      has_number_ = found.job_id.has_value();
    }
  }

  SharedFolder proc_;
  Members members_;
  bool has_number_;
  bool has_uid_;
  bool has_age_ = false;
};

}  // namespace

std::shared_ptr<Collector> identity_collector(const SharedFolder& proc, Members members,
                                              const JobCgroup& job) {
  return std::make_shared<IdentityCollector>(proc, std::move(members), job);
}

}  // namespace jobfit::host
