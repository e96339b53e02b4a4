#pragma once

#include <variant>

#include "campaign/spec.h"

// All that happens to a campaign. Its state is these, applied in order.
namespace jobfit::campaign {

enum class Outcome : uint8_t {
  kCompleted,
  kOutOfMemory,
  kTimeout,
  kFailed,
  kCancelled,
  /// Through no fault of its own: its node failed, or it was preempted.
  kInterrupted,
};
constexpr std::array<std::string_view, 6> kOutcomeNames = {
    "completed", "out_of_memory", "timeout", "failed", "cancelled", "interrupted"};

/// Where the campaign's folder is, which its jobs write to, and the name of its spec's file.
struct Placed {
  std::string folder;
  std::string spec;

  bool operator==(const Placed&) const = default;
};

/// A pattern's files are kept, so that what the jobs write does not become more jobs.
struct Globbed {
  std::string pattern;
  Texts files;
};

/// The size of a class, or of one job, has changed.
struct Changed {
  std::string kind;
  /// Empty for the class.
  std::string job;
  Resource resource = Resource::kMemory;
  int64_t from = 0;
  int64_t to = 0;
  std::string evidence;
  Time at;
};

/// The user has set a class's resource or, with no value, given it back.
struct Fixed {
  std::string kind;
  Resource resource = Resource::kMemory;
  std::optional<int64_t> value;
};

struct Element {
  std::string job;
  bool is_pilot = false;
  std::optional<int64_t> input_bytes;
};

/// An array is about to be submitted. Batches are numbered from 0, in this order.
struct Planned {
  std::string kind;
  bool is_local = false;
  int64_t nodes = 1;
  Size size;
  std::vector<Element> elements;
  /// They count once it is submitted.
  std::vector<Changed> changes;
  Time at;
  /// The class's at the time, against which savings count.
  Size guess;
};

/// It is in the queue, held. On one machine, its id is the machine's name.
struct Submitted {
  int64_t batch = 0;
  std::string id;
};

struct Released {
  int64_t batch = 0;
};

/// It never reached the queue, and never will run.
struct Withdrawn {
  int64_t batch = 0;
};

struct Ended {
  int64_t batch = 0;
  int64_t element = 0;
  Outcome outcome = Outcome::kFailed;
  std::optional<int64_t> exit_code;
  std::optional<double> elapsed_s;
  /// On its fullest node, and on a node on average.
  std::optional<int64_t> peak_bytes;
  std::optional<double> cpu_s;
  std::optional<int64_t> gpus_used;
  std::string note;
};

/// A job that had ended is to be run anew.
struct Reopened {
  std::string job;
};

/// A job that has run is no longer in the spec, as the user has confirmed.
struct Forgotten {
  std::string job;
};

using Event = std::variant<Globbed, Changed, Fixed, Planned, Submitted, Released, Withdrawn, Ended,
                           Reopened, Placed, Forgotten>;
using Events = std::vector<Event>;

}  // namespace jobfit::campaign
