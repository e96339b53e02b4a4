#include "script/gpu_options.h"

#include <algorithm>

#include "base/text.h"
#include "script/letters.h"
#include "script/values.h"

namespace jobfit::script {
namespace {

/// `list` is the value of --gres or --tres-per-task.
std::string with_gpus(std::string_view list, std::string_view type, int64_t count) {
  std::vector<std::string> pieces;
  for (const std::string_view piece : split(list, ',')) {
    const auto gpus = parse_gres(piece);
    if (!gpus.ok() || gpus->empty()) {
      pieces.emplace_back(piece);
      continue;
    }
    pieces.push_back(fmt::format("{}{}{}{}{}", piece.substr(0, piece.find("gpu") + 3),
                                 type.empty() ? "" : ":", type,
                                 piece.find('=') == std::string_view::npos ? ':' : '=', count));
  }
  return join(pieces, ",");
}

}  // namespace

std::optional<std::vector<std::string>> gpu_flags(const Submission& submission, int64_t gpus,
                                                  std::string_view type) {
  const bool recounts = gpus != submission.request.gpus;
  const auto has_any = [&](std::string_view names) {
    return std::ranges::any_of(split_words(names),
                               [&](auto name) { return submission.find(name) != nullptr; });
  };
  const bool count_tied = submission.tasks > 1 || submission.request.nodes > 1 ||
                          submission.exclusive ||
                          has_any("ntasks-per-gpu gpus-per-socket gpu-bind");
  // The nodes that it names may have no other type.
  const bool type_tied = has_any("nodelist nodefile reservation");
  // With other marks, a type or a value could not stand in an #SBATCH line as it is.
  if ((recounts && count_tied) || (type != submission.request.gpu_model && type_tied) ||
      !is_made_of(type, "._-+")) {
    return std::nullopt;
  }
  std::vector<std::string> flags;
  for (const std::string_view name : kGpuOptions) {
    const Option* option = submission.find(name);
    if (option == nullptr) {
      continue;
    }
    const std::string value = option->value.value_or("");
    const bool is_list = !name.starts_with("gpus");
    const auto asked = (is_list ? parse_gres : parse_gpus)(value);
    if (!asked.ok() || asked->size() > 1 || !is_made_of(value, "._-+:,=/")) {
      return std::nullopt;
    }
    if (!asked->empty() && asked->begin()->second > 0) {
      const int64_t count = recounts ? gpus : asked->begin()->second;
      flags.push_back(is_list
                          ? fmt::format("--{}={}", name, with_gpus(value, type, count))
                          : fmt::format("--{}={}{}{}", name, type, type.empty() ? "" : ":", count));
    }
  }
  return flags.empty() ? std::nullopt : std::optional(flags);
}

}  // namespace jobfit::script
