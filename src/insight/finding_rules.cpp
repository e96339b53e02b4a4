#include "insight/finding_rules.h"

#include <algorithm>

#include "base/text.h"
#include "insight/pod_settings.h"
#include "job/pod_facts.h"

namespace jobfit::insight {
namespace {

/// Slurm's default time between samples. A shorter run may have had none.
constexpr double kSampleInterval = 30;

template <class T>
double figure(const std::optional<T>& value) {
  return amount(value).value_or(NAN);
}

}  // namespace

Case::Case(const Dossier& dossier, const Thresholds& given)
    : Dossier(dossier),
      limits(given),
      running(is_active(job.state)),
      pod(is_pod(job.request)),
      seconds(figure(job.elapsed)),
      gpus(amount(job.request.gpus.value_or(0))),
      node_count(amount(job.request.nodes.value_or(1))) {
  if (job.cluster != "local") {
    cpus = pod ? cpus_held(job.request).value_or(NAN) : figure(chargeable_cpus(job));
    memory = figure(job.request.memory);
    cpu_ceiling = pod ? figure(job.request.container.cpu_limit) / 1000 : cpus;
    memory_ceiling = figure(jobfit::memory_ceiling(job.request));
  }
  for (const NodeFacts& node : nodes) {
    seconds = running && job.start ? std::fmax(seconds, amount(node.until - *job.start)) : seconds;
  }
  watched = amount(std::ssize(nodes)) >= node_count &&
            std::ranges::all_of(nodes, [&](auto& node) { return was_watched(node); });
  double sum_of_means = watched ? 0 : NAN;
  double sum_of_peaks = sum_of_means;
  double fullest = NAN;
  for (const NodeFacts& node : nodes) {
    sum_of_means += node.mean(Metric::kCpu);
    sum_of_peaks += node.peak_cpus;
    fullest = std::fmax(fullest, watched ? node.peak_memory : NAN);
  }
  const Usage usage = running ? Usage() : job.usage;
  mean_cpus = std::fmax(figure(usage.cpu_time) / seconds, sum_of_means);
  peak_cpus = usage.peak_cpu_percent ? figure(usage.peak_cpu_percent) / 100 : sum_of_peaks;
  // The stored peak is rounded, and leaves out the job's start.
  peak_cpus = peak_cpus < mean_cpus ? mean_cpus : peak_cpus;
  const bool trusted = usage.memory_source > Source::kAccounting ||
                       (usage.memory_source == Source::kAccounting && seconds >= kSampleInterval);
  peak_memory =
      trusted ? std::fmax(figure(usage.peak_memory), figure(usage.peak_node_memory) * node_count)
              : fullest * node_count;
}

bool Case::was_watched(const NodeFacts& node) const {
  return node.watched >= 0.8 * seconds - 2;
}

double Case::idle_cpu_seconds() const {
  return std::fmax(cpus - mean_cpus, 0) * seconds;
}

Loss Case::everything_for(double span) const {
  return {std::fmax(cpus, 0) * span, std::fmax(memory, 0) * span, gpus * span};
}

std::optional<Bytes> Case::smaller_memory() const {
  // One that failed or has just begun may not have reached its peak.
  const bool past_its_peak = running
                                 ? advised_memory || seconds >= figure(job.request.time_limit) / 2
                                 : (job.state == State::kCompleted || job.state == State::kTimeout);
  const bool growing =
      running && std::ranges::any_of(nodes, [&](const NodeFacts& node) {
        return node.growth && node.growth->bytes_per_s * seconds > 0.05 * node.growth->bytes_now;
      });
  if (!past_its_peak || growing || ran_out_of_memory(job) ||
      !(peak_memory < limits.memory_used * memory)) {
    return std::nullopt;
  }
  const double wanted = advised_memory ? std::max(amount(*advised_memory), 1.1 * peak_memory)
                                       : 1.3 * peak_memory + 64 * kMiB * node_count;
  return memory - wanted >= limits.memory_spare_bytes && wanted < 0.8 * memory
             ? std::optional(to_bytes(wanted))
             : std::nullopt;
}

std::vector<std::string> Case::cpu_options(double count) const {
  if (!pod) {
    return options(std::llround(count), smaller_memory());
  }
  std::vector<std::string> settings;
  if (count > 0) {
    settings.push_back(cpu_setting("requests", count));
  }
  if (count > cpu_ceiling) {
    settings.push_back(cpu_setting("limits", count));
  }
  if (const auto wanted = smaller_memory()) {
    settings.push_back(memory_setting("requests", amount(*wanted)));
  }
  return settings;
}

std::string Case::stop_line() const {
  return printable(pod ? kubectl_line(job, "delete pod") : "scancel " + job.id);
}

Time Case::before_end(double span) const {
  Instant last;
  for (const NodeFacts& node : nodes) {
    last = std::max(last, node.until);
  }
  return std::chrono::floor<Seconds>(last) - to_seconds(span);
}

std::string Case::on(const NodeFacts& node) const {
  return node_count > 1 ? fmt::format(" on {}", printable(node.node)) : "";
}

std::string Case::busy_text() const {
  return fmt::format(
      "kept {} busy on average{}", format_number(mean_cpus),
      std::isnan(peak_cpus) ? "" : fmt::format(", {} at most", format_number(peak_cpus)));
}

const NodeFacts* Case::worst(const std::function<double(const NodeFacts&)>& figure) const {
  const NodeFacts* found = nullptr;
  for (const NodeFacts& node : nodes) {
    if (node.watched >= limits.least_run_s / 2 &&
        figure(node) > (found != nullptr ? figure(*found) : -INFINITY)) {
      found = &node;
    }
  }
  return found;
}

const NodeFacts* Case::worst(Metric metric) const {
  return worst([metric](const NodeFacts& node) { return node.mean(metric); });
}

std::string size_text(double bytes) {
  return format_size(to_bytes(bytes));
}

std::string span_text(double seconds) {
  return format_duration(to_seconds(seconds));
}

std::string cpus_text(double cpus) {
  return fmt::format("{:g} CPU{}", cpus, cpus == 1 ? "" : "s");
}

std::string whole_of(double count, std::string_view noun) {
  return count_of(std::llround(count), noun);
}

}  // namespace jobfit::insight
