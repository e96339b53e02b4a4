#pragma once

#include <span>
#include <string_view>

namespace jobfit::script {

/// What follows an option's name. All from kText on need a value, and say how it is checked.
enum class Takes {
  kNothing,
  /// Only in the same word: "--nice=5" or "-koff", never "--nice 5".
  kOptionalText,
  kOptionalSharing,
  kText,
  kCount,
  kMemory,
  kTime,
  kNodeCount,
  kNodeShape,
  kArray,
  kGres,
  kGpus,
  kTres,
};

constexpr bool needs_value(Takes takes) {
  return takes >= Takes::kText;
}

/// The first of these Slurm releases that has an option.
enum class Release { k2205, k2411, k2511 };

struct OptionSpec {
  std::string_view name;
  Takes takes = Takes::kText;
  char letter = 0;
  /// The environment variable that sets it.
  const char* variable = nullptr;
  Release since = Release::k2205;
  /// For a second spelling, the first.
  std::string_view same_as;
};

/// Every option of sbatch from Slurm 22.05 to 25.11, but for those that a site's plugins add.
std::span<const OptionSpec> sbatch_options();

/// The option with exactly that name, or null.
const OptionSpec* find_sbatch_option(std::string_view name);

}  // namespace jobfit::script
