#include "script/ledger.h"

namespace jobfit::script {
namespace {

/// Tries the path, and then each start of it that ends before one of `marks`, longest first.
template <class Test>
bool any_start(std::string_view path, std::string_view marks, const Test& test) {
  for (size_t end = path.size(); end > 0 && end != std::string_view::npos;
       end = path.find_last_of(marks, end - 1)) {
    if (test(path.substr(0, end))) {
      return true;
    }
  }
  return false;
}

}  // namespace

void Inputs::add(const Inputs& more) {
  paths.insert(more.paths.begin(), more.paths.end());
  unknown = unknown || more.unknown;
}

std::string Ledger::original(const std::string& path) const {
  std::string found = path;
  any_start(path, "/.", [&](std::string_view start) {
    const auto copy = copies.find(start);
    if (copy != copies.end() && !written.contains(path)) {
      found = copy->second + path.substr(start.size());
    }
    return copy != copies.end();
  });
  return found;
}

bool Ledger::made(std::string_view path) const {
  return written.contains(path) || any_start(path, "/.", [&](std::string_view start) {
           return start != path && stems.contains(start);
         });
}

bool Ledger::in_new_folder(std::string_view path, std::string_view working) const {
  return any_start(path, "/", [&](std::string_view start) {
    return folders.contains(start) && !is_within(working, start);
  });
}

bool Ledger::is_guarded(std::string_view path) const {
  return any_start(path, "/", [&](std::string_view start) { return guarded.contains(start); });
}

std::optional<double> Ledger::size_of(const Inputs& inputs, Files& files) const {
  if (inputs.unknown) {
    return std::nullopt;
  }
  std::set<std::pair<uint64_t, uint64_t>> seen;
  double total = 0;
  const auto count = [&](const std::string& path, const FileFacts& facts) {
    if (!code.contains(path) && seen.insert(facts.inode).second) {
      total += static_cast<double>(facts.size);
    }
  };
  for (const std::string& path : inputs.paths) {
    if (const FileFacts facts = files.facts(path); facts.kind == FileKind::kRegular) {
      count(path, facts);
      continue;
    }
    const Files::Listing* listing = files.below(path);
    if (listing == nullptr) {
      return std::nullopt;
    }
    for (const auto& [inner, facts] : *listing) {
      if (!made(inner) && !base_name(inner).starts_with("slurm-")) {
        count(inner, facts);
      }
    }
  }
  return total;
}

}  // namespace jobfit::script
