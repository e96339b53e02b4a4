#include "insight/pending_changes.h"

#include <cmath>

#include "base/text.h"

namespace jobfit::insight {
namespace {

/// Empty if history says that `value` is enough.
std::string doubt(const Need& need, double value, const std::string& least) {
  if (!need.least) {
    return "No history says whether that is enough.";
  }
  return value < *need.least
             ? fmt::format("History says that it needs {}: with less, it may be killed.", least)
             : "";
}

std::string doubt_of_memory(const Need& need, double bytes) {
  return doubt(need, bytes, format_size(to_bytes(need.least.value_or(0))));
}

}  // namespace

std::string update_command(const Waiting& waiting, const std::vector<std::string>& settings) {
  std::string command = "scontrol update " + shell_word("JobId=" + waiting.target);
  for (const std::string& setting : settings) {
    command.append(" ").append(shell_word(setting));
  }
  return command;
}

std::optional<Remedy> lower_time(const Waiting& waiting, double most, std::string_view aim) {
  const double seconds = std::floor(most / 60) * 60;
  const auto limit = amount(waiting.job.job.request.time_limit);
  if (seconds <= 0 || (limit && seconds >= *limit)) {
    return std::nullopt;
  }
  const std::string time = format_duration(to_seconds(seconds));
  const std::string doubted =
      doubt(waiting.time, seconds, format_duration(to_seconds(waiting.time.least.value_or(0))));
  return Remedy{fmt::format("Lower its time limit to {}, {}.", time, aim),
                update_command(waiting, {"TimeLimit=" + time}),
                fmt::format("{}{}Only an administrator can raise a time limit again.", doubted,
                            doubted.empty() ? "" : " ")};
}

std::optional<Remedy> lower_memory(const Waiting& waiting, double most, std::string_view aim) {
  const Request& request = waiting.job.job.request;
  const bool per_cpu = waiting.job.memory_form == QueuedJob::MemoryForm::kPerCpu;
  const double parts = amount((per_cpu ? request.cpus : request.nodes).value_or(1));
  // scontrol takes whole megabytes, and 0 would ask for all of a node's memory.
  const double each = std::floor(most / parts / kMiB);
  const double total = each * parts * kMiB;
  if (waiting.job.memory_form == QueuedJob::MemoryForm::kOther || each < 1 ||
      total >= amount(request.memory)) {
    return std::nullopt;
  }
  return Remedy{
      fmt::format("Lower its memory to {}, {}.", format_size(to_bytes(total)), aim),
      update_command(waiting, {fmt::format("MinMemory{}={:.0f}", per_cpu ? "CPU" : "Node", each)}),
      doubt_of_memory(waiting.memory, total)};
}

std::optional<Remedy> lower_cpus(const Waiting& waiting, double most, std::string_view aim) {
  const Request& request = waiting.job.job.request;
  const auto cpus = static_cast<int64_t>(most);
  // Fewer tasks would change what the job computes.
  if (waiting.job.tasks > 1 || request.nodes > 1 || cpus < 1 || cpus >= request.cpus) {
    return std::nullopt;
  }
  std::vector<std::string> settings;
  for (const std::string_view name : {"CPUsPerTask", "MinCPUsNode", "NumCPUs"}) {
    settings.push_back(fmt::format("{}={}", name, cpus));
  }
  std::string size = count_of(cpus, "CPU");
  std::string caution = "If it keeps its CPUs busy, it will take longer, and may run out of time.";
  const Partition* partition = waiting.site.find_partition(waiting.partition());
  const auto most_each = partition != nullptr ? partition->max_memory_per_cpu : std::nullopt;
  // Slurm would give the CPUs back for the sake of the memory.
  if (most_each > Bytes(0) && amount(request.memory) > amount(cpus) * amount(*most_each)) {
    const Bytes memory(cpus * most_each->count());
    settings.push_back(fmt::format("MinMemoryNode={}", memory.count() / kMiB));
    size += fmt::format(" and {} (the partition gives {} for each CPU)", format_size(memory),
                        format_size(*most_each));
    caution = doubt_of_memory(waiting.memory, amount(memory));
  } else if (waiting.job.memory_form == QueuedJob::MemoryForm::kPerCpu && request.memory) {
    settings.push_back(fmt::format("MinMemoryNode={}", request.memory->count() / kMiB));
  }
  return Remedy{fmt::format("Lower it to {}, {}.", size, aim), update_command(waiting, settings),
                caution};
}

Remedy move_to(const Waiting& waiting, const Place& place, std::string_view aim) {
  const Request& request = waiting.job.job.request;
  std::vector<std::string> settings;
  std::vector<std::string> names;
  if (place.partition != request.partition) {
    settings.push_back("Partition=" + place.partition);
    names.push_back("partition " + place.partition);
  }
  if (place.qos != request.qos) {
    settings.push_back("QOS=" + place.qos);
    names.push_back("QoS " + place.qos);
  }
  const Partition* partition = waiting.site.find_partition(place.partition);
  const Qos* qos = waiting.site.find_qos(place.qos);
  const bool preemptible =
      (partition != nullptr && partition->preemptible) || (qos != nullptr && qos->preemptible);
  return {fmt::format("Move it to {}, {}.", join(names, " and "), aim),
          update_command(waiting, settings), preemptible ? "Jobs there can be preempted." : ""};
}

}  // namespace jobfit::insight
