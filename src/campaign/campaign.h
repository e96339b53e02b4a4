#pragma once

#include <set>

#include "campaign/sizer.h"

namespace jobfit::campaign {

enum class Standing : uint8_t {
  /// For the jobs that it comes after.
  kWaiting,
  kReady,
  kQueued,
  kRunning,
  kCompleted,
  kFailed,
  /// A job that it comes after has failed.
  kHeldBack,
};
constexpr std::array<std::string_view, 7> kStandingNames = {
    "waiting", "ready", "queued", "running", "completed", "failed", "held_back"};

/// A spec, what has come of it so far, and where it runs.
struct Campaign {
  Spec spec;
  Progress progress;
  /// Both absolute: where commands run, and where the journal and the logs are.
  std::string work_folder;
  std::string folder;
  std::optional<Site> site;
  bool is_local = false;
  double risk = 0;
  /// Of the open attempts, those that were last seen to run.
  std::set<Attempt> running;

  // These follow from the above, as of the last review().
  /// By class.
  std::vector<Sizer> sizers;
  std::vector<std::vector<size_t>> members;
  /// By task. An input is measured when its task is first ready.
  std::vector<Standing> standings;
  std::vector<std::optional<int64_t>> inputs;
  std::set<std::string> unsized_inputs;

  /// The sizers refer to the spec, so call it only once the campaign is in its place.
  void review();

  [[nodiscard]] const Record& record_of(size_t task) const {
    return progress.record_of(spec.tasks[task].name);
  }
  [[nodiscard]] bool is_pilot(size_t task) const;
  /// What the task's next attempt would ask for.
  [[nodiscard]] Size size_of(size_t task, bool as_pilot) const;
  [[nodiscard]] Allowance allowance_of(size_t kind) const;

 private:
  std::vector<bool> measured_;

  [[nodiscard]] Standing standing_by_record(size_t task) const;
};

/// The resource for lack of which an attempt was killed, if it was.
std::optional<Resource> killer_of(const Ended& ending);

/// Of files and folders, from `work_folder`. Those that cannot be sized go to `unsized`, and if all
/// do it is nullopt.
std::optional<int64_t> size_of_inputs(const std::string& work_folder, const Texts& inputs,
                                      std::set<std::string>& unsized);
/// In order.
Result<Texts> files_matching(const std::string& work_folder, const std::string& pattern);

}  // namespace jobfit::campaign
