#include "slurm/sbatch.h"

#include <algorithm>
#include <array>

#include "base/process.h"
#include "base/text.h"

namespace jobfit::slurm {
namespace {

bool calls_jobfit(const std::string& path) {
  std::array<char, 4096> start{};
  const auto file = File::open(path);
  const auto count = file.ok() ? file->read(start) : Result<size_t>(0);
  const std::string_view text(start.data(), count.ok() ? *count : 0);
  return text.starts_with("#!") && text.find("jobfit sbatch") != std::string_view::npos;
}

}  // namespace

std::optional<std::string> find_sbatch() {
  const auto candidates = find_in_path("sbatch");
  const auto found = std::ranges::find_if_not(candidates, calls_jobfit);
  return found == candidates.end() ? std::nullopt : std::optional(*found);
}

std::string submitted_id(std::string_view output) {
  constexpr std::string_view kLead = "Submitted batch job ";
  for (std::string_view line : split(output.substr(0, output.rfind('\n') + 1), '\n')) {
    const bool worded = line.starts_with(kLead);
    line.remove_prefix(worded ? kLead.size() : 0);
    if (const std::string_view id = take_until(line, worded ? ' ' : ';'); all_digits(id)) {
      return std::string(id);
    }
  }
  return "";
}

bool was_refused_for_size(std::string_view errors) {
  constexpr auto kRefusals = std::to_array<std::string_view>(
      {"Job violates accounting/QOS policy", "Requested node configuration is not available",
       "Requested time limit is invalid", "Memory required by task is not available",
       "Memory specification can not be satisfied", "More processors requested than permitted",
       "Requested partition configuration not available"});
  return std::ranges::any_of(kRefusals, [&](std::string_view refusal) {
    return errors.find(fmt::format("Batch job submission failed: {}", refusal)) !=
           std::string_view::npos;
  });
}

}  // namespace jobfit::slurm
