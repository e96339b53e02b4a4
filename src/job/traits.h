#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "job/job.h"

namespace jobfit {

/// What a job's script, source code and inputs say of the work that it will do. It holds no path
/// and no secret. Two jobs that do the same work have the same traits, whoever wrote them.
struct Traits {
  /// What it runs, less launchers and chores: "bwa mem", "samtools sort", "python train.py".
  std::set<std::string> programs;
  /// Some program is a file of its owner's, whose name says little about another user's.
  bool own_code = false;
  /// A digest of those files that outlasts a change of their constants. 0 if any was not read.
  uint64_t code = 0;
  /// "bwa mem -t" is 8, "train.py batch_size" is 64. Nullopt is a number that is set, but to what
  /// could not be told.
  std::map<std::string, std::optional<double>> figures;
  /// What is so or not: "xz -e", "train.py precision=bf16", "import torch", "module gcc/12".
  std::set<std::string> marks;

  /// The size of all the files and folders that it reads.
  static constexpr const char* kInput = "input";
  [[nodiscard]] std::optional<Bytes> input_size() const;

  /// Jobs that share it run the same programs. Stores hold it. 0 if there is no program.
  [[nodiscard]] uint64_t key(std::string_view user) const;

  bool operator==(const Traits&) const = default;
};

constexpr size_t kMostTraits = 96;
constexpr size_t kLongestTraitName = 80;

/// The form that stores, the API and the jobs CSV hold; empty if there is no program. After the
/// version come entries, each behind ';':  1;p:xz;n:input=1048576;n:xz -T=?;m:xz -e;c:0
/// Of figures and of marks, no more than kMostTraits each are kept.
std::string traits_text(const Traits& traits);
/// Entries of an unknown kind are passed over, and text of another version gives no traits.
Traits parse_traits(std::string_view text);

/// Gives the request these traits, and their input size if they have one.
void set_traits(const Traits& traits, Request& request);

/// One element of an array.
struct Element {
  int64_t index = 0;
  Traits traits;

  bool operator==(const Element&) const = default;
};

}  // namespace jobfit
