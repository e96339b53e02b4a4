#include "job/kind.h"

#include <algorithm>

#include "base/hash.h"
#include "base/text.h"
#include "job/pod.h"

namespace jobfit {
namespace {

/// The length of the hexadecimal id or UUID that `text` starts with, or 0.
size_t id_length(std::string_view text) {
  constexpr size_t kUuid = 36;
  constexpr size_t kShortestId = 7;
  const auto is_hex = [](char c) { return is_digit(c) || (c >= 'a' && c <= 'f'); };
  const auto in_uuid = [&](char c) { return is_hex(c) || c == '-'; };
  if (text.size() >= kUuid && text[8] == '-' && text[13] == '-' &&
      std::ranges::all_of(text.substr(0, kUuid), in_uuid)) {
    return kUuid;
  }
  const size_t length = std::ranges::find_if_not(text, is_hex) - text.begin();
  const bool whole_word = length == text.size() || !is_letter(text[length]);
  const bool has_digit = std::ranges::any_of(text.substr(0, length), is_digit);
  return length >= kShortestId && whole_word && has_digit ? length : 0;
}

}  // namespace

std::string name_stem(std::string_view name) {
  std::string stem;
  bool in_word = false;
  while (!name.empty()) {
    const char c = name.front();
    const size_t id = in_word ? 0 : id_length(name);
    if (id == 0 && !is_digit(c)) {
      stem += c;
    } else if (!stem.ends_with('#')) {
      stem += '#';
    }
    in_word = is_letter(c) || is_digit(c);
    name.remove_prefix(std::max<size_t>(id, 1));
  }
  return stem;
}

CircleKeys circle_keys(const Request& request) {
  const Hash user = (is_pod(request) ? Hash().with(kKubernetes) : Hash()).with(request.user);
  const Hash kind = user.with(name_stem(request.name));
  const Hash shape = kind.with(request.cpus.value_or(0))
                         .with(request.memory.value_or(Bytes()).count())
                         .with(request.time_limit.value_or(Seconds()).count());
  if (is_pod(request)) {
    const Container& container = request.container;
    return {user.value(), kind.value(),
            shape.with(container.cpu_request.value_or(0))
                .with(container.cpu_limit.value_or(0))
                .with(container.memory_limit.value_or(Bytes()).count())
                .value()};
  }
  return {user.value(), kind.value(), shape.value()};
}

Request as_submitted(const Job& job) {
  Request request = job.request;
  if (job.cpus_requested) {
    request.cpus = job.cpus_requested;
  }
  if (const Advised& advised = job.advised; advised.applied == 1) {
    if (advised.memory != advised.original_memory) {
      request.memory = advised.original_memory;
    }
    if (advised.time_limit != advised.original_time_limit) {
      request.time_limit = advised.original_time_limit;
    }
    if (advised.cpus != advised.original_cpus) {
      request.cpus = advised.original_cpus;
    }
  }
  return request;
}

}  // namespace jobfit
