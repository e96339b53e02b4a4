#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "script/files.h"

namespace jobfit::script {

/// Files and folders that a job reads.
struct Inputs {
  std::set<std::string> paths;
  /// There are others, which cannot be found.
  bool unknown = false;

  void add(const Inputs& more);
  [[nodiscard]] bool empty() const { return paths.empty() && !unknown; }
};

/// What a job has done to the file system so far, by absolute paths. It keeps what an earlier run
/// left behind from passing for input.
struct Ledger {
  using Paths = std::set<std::string, std::less<>>;

  /// With the text, where the script spells it out.
  std::map<std::string, std::optional<std::string>, std::less<>> written;
  /// All that lies below one of these, or adds an ending to its name, is written too.
  Paths stems;
  /// Made by mkdir, which may have found them there.
  Paths folders;
  /// From each copy or link to its original.
  std::map<std::string, std::string, std::less<>> copies;
  /// The script tests for them, so it expects that they may be missing.
  Paths guarded;
  /// Source and settings files.
  Paths code;
  /// A program has run that may have written files that the script does not name.
  bool incomplete = false;

  /// The path that `path` is a copy of, or itself.
  [[nodiscard]] std::string original(const std::string& path) const;
  [[nodiscard]] bool made(std::string_view path) const;
  /// It is, or lies in, a folder that the job makes and does not work in.
  [[nodiscard]] bool in_new_folder(std::string_view path, std::string_view working) const;
  [[nodiscard]] bool is_guarded(std::string_view path) const;
  /// In bytes, with each file counted once.
  [[nodiscard]] std::optional<double> size_of(const Inputs& inputs, Files& files) const;
};

}  // namespace jobfit::script
