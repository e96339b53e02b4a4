#include "script/values.h"

#include <algorithm>
#include <optional>

#include "base/text.h"
#include "script/lists.h"
#include "script/option_table.h"

namespace jobfit::script {
namespace {

// Node and GRES counts may end in k or m.
std::optional<int64_t> parse_scaled(std::string_view text) {
  const int64_t multiple = text.empty() ? 1 : size_multiple(text.back()).value_or(1);
  const auto value = parse_digits(text.substr(0, text.size() - (multiple > 1 ? 1 : 0)));
  return value && *value <= kMaxCount / multiple ? std::optional(*value * multiple) : std::nullopt;
}

// [MODEL:][COUNT], where `=` may stand for the last colon. A later count for a model replaces an
// earlier one.
Status add_gpus(std::string_view text, Gpus& gpus) {
  const size_t colon = text.find_first_of(":=");
  const bool has_both = colon != std::string_view::npos;
  const auto count = parse_scaled(has_both ? text.substr(colon + 1) : text);
  if (text.empty() || (has_both && !count)) {
    return fail("{} is not a number of GPUs: write COUNT or MODEL:COUNT", quote(text));
  }
  const std::string_view model = has_both || !count ? text.substr(0, colon) : "";
  gpus[std::string(model)] = count.value_or(1);
  return {};
}

Status check_sharing(std::string_view text) {
  for (const auto* known : {"", "exclusive", "oversubscribe", "user", "mcs", "topo"}) {
    if (same_letters(text, known)) {
      return {};
    }
  }
  return fail("{} is not user, mcs or topo", quote(text));
}

template <class T>
Status status_of(const Result<T>& result) {
  return result.ok() ? Status() : result.error();
}

Status check(Takes takes, std::string_view text) {
  switch (takes) {
    case Takes::kNothing:
    case Takes::kOptionalText:
    case Takes::kText:
      break;
    case Takes::kOptionalSharing:
      return check_sharing(text);
    case Takes::kCount:
      return status_of(parse_count(text));
    case Takes::kMemory:
      return status_of(parse_memory_option(text));
    case Takes::kTime:
      return status_of(parse_time_option(text));
    case Takes::kNodeCount:
      return status_of(parse_node_count(text));
    case Takes::kNodeShape:
      return status_of(parse_node_shape(text));
    case Takes::kArray:
      return status_of(parse_array(text));
    case Takes::kGpus:
      return status_of(parse_gpus(text));
    case Takes::kTres:
      TRY(parse_tres_cpus(text));
      [[fallthrough]];
    case Takes::kGres:
      return status_of(parse_gres(text));
  }
  return {};
}

}  // namespace

Result<int64_t> parse_count(std::string_view text) {
  std::string_view digits = text.substr(std::min(text.find_first_not_of(" \t"), text.size()));
  digits.remove_prefix(digits.starts_with('+') ? 1 : 0);
  const int64_t count = parse_digits(digits).value_or(0);
  if (count == 0) {
    return fail("{} is not a whole number above 0", quote(text));
  }
  return count;
}

Result<NodeRange> parse_node_count(std::string_view text) {
  NodeRange nodes{.least = kMaxCount, .most = 1};
  for (const std::string_view piece : split(text, ',')) {
    const auto range = parse_steps(piece, parse_scaled);
    if (!range) {
      return fail("{} is not a number of nodes: write COUNT or LEAST-MOST", quote(text));
    }
    // Slurm takes 0 for no bound.
    nodes.least = std::min(nodes.least, std::max<int64_t>(range->first, 1));
    nodes.most = std::max(nodes.most, range->last == 0 ? kMaxCount : range->last);
  }
  return nodes;
}

Result<int64_t> parse_node_shape(std::string_view text) {
  const auto levels = split(text, ':');
  int64_t cpus = 1;
  for (const std::string_view level : levels) {
    const auto least = level == "*" ? 1 : parse_scaled(level.substr(0, level.find('-')));
    if (!least || levels.size() > 3 || cpus * *least > kMaxCount) {
      return fail("{} is not SOCKETS[:CORES[:THREADS]]", quote(text));
    }
    cpus *= std::max<int64_t>(*least, 1);
  }
  return cpus;
}

Result<Gpus> parse_gpus(std::string_view text) {
  Gpus gpus;
  for (const std::string_view piece : split(text, ',')) {
    if (!piece.empty()) {
      TRY(add_gpus(piece, gpus));
    }
  }
  return gpus;
}

Result<Gpus> parse_gres(std::string_view text) {
  Gpus gpus;
  for (std::string_view piece : split(text, ',')) {
    // The optional prefix is "gres:" in Slurm 22.05 and "gres/" in 24.11.
    piece.remove_prefix(piece.starts_with("gres:") || piece.starts_with("gres/") ? 5 : 0);
    if (piece == "gpu") {
      gpus[""] = 1;
    } else if (piece.starts_with("gpu:") || piece.starts_with("gpu=")) {
      TRY(add_gpus(piece.substr(4), gpus));
    }
  }
  return gpus;
}

Result<int64_t> parse_tres_cpus(std::string_view text) {
  for (const std::string_view piece : split(text, ',')) {
    if (piece.starts_with("cpu=") || piece.starts_with("cpu:")) {
      return parse_count(piece.substr(4));
    }
  }
  return 0;
}

std::string value_of(const Submission& job, std::string_view name, std::string_view absent) {
  const Option* option = job.find(name);
  return option != nullptr ? option->value.value_or("") : std::string(absent);
}

std::string describe(const Option& option) {
  if (option.origin == Origin::kEnvironment) {
    return find_sbatch_option(option.name)->variable;
  }
  return option.origin == Origin::kScript ? fmt::format("--{} (line {})", option.name, option.line)
                                          : fmt::format("--{}", option.name);
}

Status check_value(const Option& option) {
  const OptionSpec* spec = find_sbatch_option(option.name);
  if (spec == nullptr || !option.value) {
    return {};
  }
  return check(spec->takes, *option.value).within("--" + option.name);
}

}  // namespace jobfit::script
