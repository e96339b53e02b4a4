#include "job/gpu_types.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <ranges>
#include <string>

#include "base/text.h"

namespace jobfit {
namespace {

/// Gigabytes, by the name in lower case and without separators.
constexpr auto kModels = std::to_array<std::pair<std::string_view, int64_t>>({
    {"k80", 12},      {"p40", 24},        {"p100", 12},     {"v100", 16},      {"v100s", 32},
    {"t4", 16},       {"a2", 16},         {"a10", 24},      {"a10g", 24},      {"a16", 16},
    {"a30", 24},      {"a40", 48},        {"a100", 40},     {"a800", 40},      {"l4", 24},
    {"l40", 48},      {"l40s", 48},       {"h100", 80},     {"h800", 80},      {"h200", 141},
    {"gh200", 96},    {"b200", 180},      {"a4000", 16},    {"a5000", 24},     {"a6000", 48},
    {"rtxa4000", 16}, {"rtxa5000", 24},   {"rtxa6000", 48}, {"rtx6000", 24},   {"rtx8000", 48},
    {"1080ti", 11},   {"gtx1080ti", 11},  {"2080ti", 11},   {"rtx2080ti", 11}, {"rtx3090", 24},
    {"rtx4090", 24},  {"rtx6000ada", 48},
});

std::vector<std::string> words_of(std::string_view type) {
  std::vector<std::string> words(1);
  for (const unsigned char letter : type) {
    if (std::isalnum(letter) != 0) {
      words.back() += static_cast<char>(std::tolower(letter));
    } else {
      words.emplace_back();
    }
  }
  return words;
}

/// 10 for "10gb" or "10g".
std::optional<int64_t> gigabytes_in(std::string_view word) {
  const size_t unit = word.ends_with("gb") ? 2 : word.ends_with('g') ? 1 : 0;
  word.remove_suffix(unit);
  const auto count = unit > 0 && all_digits(word) ? parse_integer(word) : std::nullopt;
  return count > 0 && count < 10'000 ? count : std::nullopt;
}

}  // namespace

std::optional<Bytes> size_of_gpu_type(std::string_view type) {
  const std::vector<std::string> words = words_of(type);
  // In a MIG profile, the "2g" before the size counts slices. Alone, it leaves the size unknown.
  for (const std::string& word : std::views::reverse(words)) {
    if (const auto size = gigabytes_in(word)) {
      return word.ends_with("gb") || *size > 7 ? std::optional(Bytes(*size * kGiB)) : std::nullopt;
    }
  }
  for (size_t length = 3; length > 0; --length) {
    for (size_t first = 0; first + length <= words.size(); ++first) {
      std::string name;
      for (size_t place = first; place < first + length; ++place) {
        name += words[place];
      }
      const auto* model = std::ranges::find(kModels, name, [](auto& each) { return each.first; });
      if (model != kModels.end()) {
        // "a100_80"
        const auto size =
            first + length < words.size() ? parse_integer(words[first + length]) : std::nullopt;
        return Bytes((size >= 8 && size <= 512 ? size.value_or(0) : model->second) * kGiB);
      }
    }
  }
  return std::nullopt;
}

std::optional<Bytes> card_size(const Job& job) {
  return job.usage.card_memory ? job.usage.card_memory : size_of_gpu_type(job.request.gpu_model);
}

int mig_slices(std::string_view type) {
  for (size_t at = 0; at + 3 < type.size(); ++at) {
    const bool alone = at == 0 || !is_digit(type[at - 1]);
    if (alone && type[at] >= '1' && type[at] <= '7' && to_upper(type[at + 1]) == 'G' &&
        !is_letter(type[at + 2]) && is_digit(type[at + 3])) {
      return type[at] - '0';
    }
  }
  return 0;
}

Bytes usable_gpu_memory(Bytes size) {
  // ECC and the driver take their share: a T4 of "16 GB" gives a job 14.6 GiB.
  return to_bytes(amount(size) * 0.91);
}

}  // namespace jobfit
