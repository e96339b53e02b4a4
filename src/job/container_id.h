#pragma once

#include <algorithm>
#include <string_view>

namespace jobfit {

/// containerd, CRI-O and Docker all name a container by 64 hexadecimal digits.
constexpr size_t kContainerIdLength = 64;

inline bool is_container_id(std::string_view id) {
  return id.size() == kContainerIdLength && std::ranges::all_of(id, [](char c) {
           return (c >= '0' && c <= '9') || (c >= 'a' && c <= 'f');
         });
}

}  // namespace jobfit
