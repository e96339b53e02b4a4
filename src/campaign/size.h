#pragma once

#include <array>
#include <string>

#include "base/units.h"

namespace jobfit::campaign {

enum class Resource : uint8_t { kMemory, kTime, kCpus, kGpus };
constexpr std::array kResources = {Resource::kMemory, Resource::kTime, Resource::kCpus,
                                   Resource::kGpus};
/// As in a spec, and as in JSON.
constexpr std::array<std::string_view, 4> kResourceNames = {"memory", "time", "cpus", "gpus"};
constexpr std::array<std::string_view, 4> kResourceKeys = {"memory_bytes", "time_s", "cpus",
                                                           "gpus"};

/// What a job asks for on each of its nodes: bytes, seconds and counts.
struct Size {
  std::array<int64_t, kResources.size()> amounts = {0, 0, 1, 0};

  int64_t& operator[](Resource resource) { return amounts[static_cast<size_t>(resource)]; }
  int64_t operator[](Resource resource) const { return amounts[static_cast<size_t>(resource)]; }
  bool operator==(const Size&) const = default;
};

std::string_view name_of(Resource resource);
std::string_view key_of(Resource resource);
std::optional<Resource> parse_resource(std::string_view name);

/// Memory is "8G", "1.5 GB" or megabytes. Time is as for sbatch, or as in ISO 8601: "P0DT30M".
Result<int64_t> parse_amount(Resource resource, std::string_view text);
/// The same forms of time, to the second where they give one.
Result<Seconds> parse_duration(std::string_view text);
std::string format_amount(Resource resource, int64_t value);
/// "2 CPUs, 8G, 01:00:00".
std::string format_size(const Size& size);

}  // namespace jobfit::campaign
