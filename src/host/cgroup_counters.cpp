#include <array>

#include "host/collectors.h"
#include "host/parse.h"

namespace jobfit::host {
namespace {

std::optional<int64_t> divided(std::optional<int64_t> count, int64_t by) {
  return count ? std::optional(*count / by) : std::nullopt;
}

class CpuCollector : public Collector {
 public:
  CpuCollector(JobFolder usage, JobFolder quota)
      : Collector("cpu", true), usage_(std::move(usage)), quota_(std::move(quota)) {}

  Status read(Pass pass, Findings& found) override {
    const std::string file = usage_.unified() ? "cpu.stat" : "cpuacct.usage";
    TRY_ASSIGN(const std::string text, usage_.read_often(file));
    found.sample[Metric::kCpu] = milliseconds_used(text);
    if (!found.sample[Metric::kCpu]) {
      return fail("{} holds no CPU time", file);
    }
    // The total is polled, so that little is lost if the cgroup goes without warning.
    if (pass == Pass::kPoll) {
      return {};
    }
    if (usage_.unified()) {
      found.sample[Metric::kThrottled] = divided(keyed(text, "throttled_usec"), 1000);
    } else if (const auto quota = quota_.read_often("cpu.stat"); quota.ok()) {
      // Slurm makes no cgroup for this controller, but it is often mounted with cpuacct.
      found.sample[Metric::kThrottled] = divided(keyed(*quota, "throttled_time"), 1'000'000);
    }
    TRY_ASSIGN(const Folder* folder, usage_.get());
    TRY_ASSIGN(const auto steps, usage_.steps());
    for (const std::string& step : steps) {
      const auto of_step = folder->read(fmt::format("{}/{}", step, file));
      if (const auto used = of_step.ok() ? milliseconds_used(*of_step) : std::nullopt) {
        found.steps[std::string(step_of(step))].cpu = Millis(*used);
      }
    }
    return {};
  }

 private:
  [[nodiscard]] std::optional<int64_t> milliseconds_used(std::string_view text) const {
    return usage_.unified() ? divided(keyed(text, "usage_usec"), 1000)
                            : divided(parse_count(text), 1'000'000);
  }

  JobFolder usage_;
  JobFolder quota_;
};

class IoCollector : public Collector {
 public:
  explicit IoCollector(JobFolder job) : Collector("io", false), job_(std::move(job)) {}

  Status read(Pass /*pass*/, Findings& found) override {
    TRY_ASSIGN(const std::string text, job_.read_often("io.stat"));
    const IoCounts counts = parse_io_stat(text);
    found.sample[Metric::kReadBytes] = counts.read_bytes;
    found.sample[Metric::kWriteBytes] = counts.write_bytes;
    found.sample[Metric::kReadOps] = counts.read_ops;
    found.sample[Metric::kWriteOps] = counts.write_ops;
    return {};
  }

 private:
  JobFolder job_;
};

struct PressureFile {
  const char* name;
  Metric metric;
};
using PressureFiles = std::array<PressureFile, 3>;

class PressureCollector : public Collector {
 public:
  using Read = std::function<Result<std::string>(const std::string&)>;

  PressureCollector(std::string_view its_name, const PressureFiles& files, Read read_file)
      : Collector(its_name, false), files_(files), read_file_(std::move(read_file)) {}

  Status read(Pass /*pass*/, Findings& found) override {
    for (const PressureFile& file : files_) {
      // A kernel that was booted with psi=0, as RHEL's are, has the files and refuses to read them.
      if (const auto text = read_file_(file.name); text.ok()) {
        TRY_ASSIGN(found.sample[file.metric], parse_pressure(*text).within(file.name));
      }
    }
    return {};
  }

 private:
  PressureFiles files_;
  Read read_file_;
};

}  // namespace

std::shared_ptr<Collector> cpu_collector(const SharedFolder& cgroups, const JobCgroup& job) {
  return std::make_shared<CpuCollector>(JobFolder(cgroups, job, "cpuacct"),
                                        JobFolder(cgroups, job, "cpu"));
}

std::shared_ptr<Collector> io_collector(const SharedFolder& cgroups, const JobCgroup& job) {
  return std::make_shared<IoCollector>(JobFolder(cgroups, job, "io"));
}

std::shared_ptr<Collector> pressure_collector(const SharedFolder& cgroups, const JobCgroup& job) {
  constexpr PressureFiles kFiles = {{{"cpu.pressure", Metric::kCpuPressure},
                                     {"memory.pressure", Metric::kMemoryPressure},
                                     {"io.pressure", Metric::kIoPressure}}};
  return std::make_shared<PressureCollector>(
      "pressure", kFiles,
      [folder = std::make_shared<JobFolder>(cgroups, job, "")](const std::string& name) {
        return folder->read_often(name);
      });
}

std::shared_ptr<Collector> node_collector(const SharedFolder& proc) {
  constexpr PressureFiles kFiles = {{{"pressure/cpu", Metric::kNodeCpuPressure},
                                     {"pressure/memory", Metric::kNodeMemoryPressure},
                                     {"pressure/io", Metric::kNodeIoPressure}}};
  return std::make_shared<PressureCollector>(
      "node", kFiles, [proc](const std::string& name) { return proc->read(name); });
}

}  // namespace jobfit::host
