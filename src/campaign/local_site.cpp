#include "campaign/local_site.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "base/file.h"
#include "base/text.h"

namespace jobfit::campaign {
namespace {

std::string contents(const std::string& path) {
  auto text = read_file(path, kMiB);
  return text.ok() ? *std::move(text) : "";
}

/// Nine tenths of the machine's, or the tightest limit of this process's cgroups.
int64_t usable_memory() {
  int64_t most = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGE_SIZE) / 10 * 9;
  const std::string membership = contents("/proc/self/cgroup");
  for (std::string_view line : split(membership, '\n')) {
    take_until(line, ':');
    const std::string_view controller = take_until(line, ':');
    for (std::filesystem::path path = line;
         !line.empty() && (controller.empty() || controller == "memory");
         path = path.parent_path()) {
      const std::string limit =
          contents(fmt::format("/sys/fs/cgroup/{}{}/{}", controller, path.string(),
                               controller.empty() ? "memory.max" : "memory.limit_in_bytes"));
      most = std::min(most, parse_integer(trim(limit)).value_or(most));
      if (path == path.parent_path()) {
        break;
      }
    }
  }
  return most / kMiB * kMiB;
}

}  // namespace

Site local_site(std::optional<int64_t> cpus, std::optional<int64_t> memory) {
  cpu_set_t allowed;
  const int64_t usable = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                             ? CPU_COUNT(&allowed)
                             : sysconf(_SC_NPROCESSORS_ONLN);
  const NodeShape node{.cpus = cpus.value_or(usable),
                       .memory = Bytes(memory.value_or(usable_memory())),
                       .gpus = {{"", std::ssize(local_gpus())}}};
  return {.enforces_associations = false,
          .partitions = {{.name = "local", .is_default = true, .nodes = {node}}}};
}

Texts local_gpus() {
  Texts gpus;
  if (const char* visible = std::getenv("CUDA_VISIBLE_DEVICES")) {
    for (const std::string_view each : split(visible, ',')) {
      if (!each.empty()) {
        gpus.emplace_back(each);
      }
    }
    return gpus;
  }
  std::error_code error;
  for (std::filesystem::directory_iterator at("/proc/driver/nvidia/gpus", error), end;
       !error && at != end; at.increment(error)) {
    gpus.push_back(std::to_string(gpus.size()));
  }
  return gpus;
}

void fit_to_machine(const Site& machine, Class& kind) {
  const NodeShape& node = machine.partitions.front().nodes.front();
  kind.account = kind.partition = kind.qos = kind.constraint = kind.gpu_type = "";
  kind.sbatch_options.clear();
  kind.guess[Resource::kCpus] = std::min(kind.guess[Resource::kCpus], node.cpus);
  kind.guess[Resource::kMemory] = std::min(kind.guess[Resource::kMemory], node.memory.count());
}

}  // namespace jobfit::campaign
