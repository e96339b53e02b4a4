#pragma once

#include "base/claim.h"
#include "campaign/progress.h"

// A campaign's folder holds `journal.jsonl`: the line {"event":"began","version":1}, and then an
// event a line. It is only ever appended to, and is synced before anything is done on its word. A
// last line without its newline was never acted on, and is dropped. A reader passes over keys that
// it does not know. SQLite is not used, since the folder is often on a file system without its
// locks.
namespace jobfit::campaign {

/// Empty if the folder has no journal. It needs no lock.
Result<Progress> read_progress(const std::string& folder);

/// The right to change a campaign, which one process has at a time.
class Journal {
 public:
  /// Makes the folder if need be. Read the progress only after this.
  static Result<Journal> open(const std::string& folder);

  /// Makes the events last, and applies them.
  Status record(const Events& events, Progress& progress);
  /// While set, a child process shares the lock, so that no other run starts while it lives.
  void lend_lock(bool lends) const;

 private:
  std::string path_;
  File file_;
  File lock_;
  std::optional<Claim> claim_;
};

/// One line of the journal, with its newline.
std::string line_of(const Event& event);
Result<Progress> parse_journal(std::string_view text);

}  // namespace jobfit::campaign
