#pragma once

#include "base/process.h"
#include "script/ledger.h"
#include "script/names.h"
#include "script/reading.h"
#include "script/settings_file.h"
#include "script/syntax.h"

namespace jobfit::script {

struct Spot {
  std::string file;
  int line = 0;
};

/// How the script comes to a command.
struct Manner {
  /// No condition that cannot be told stands before it.
  bool sure = true;
  /// In a container, whose files are not ours.
  bool contained = false;
  bool looped = false;
  /// How often it runs for each time that it is read.
  std::optional<double> times = 1;
  /// Its output goes to another command or to a file.
  bool feeds = false;
};

/// A simple command, expanded. Its words may have holes.
struct Call {
  std::vector<std::string> words;
  std::string folder;
  Spot spot;
  Manner manner;
  /// Its standard input: a file as the script names it, or a here-document.
  std::string input_file;
  std::optional<std::string> input_text;
  /// Where its output is sent.
  std::vector<std::string> output_files;
  Environment variable;
};

/// Something that the job asks of its allocation.
struct Demand {
  Spot spot;
  std::string what;
  double amount = 0;
};

/// What the checks go by.
struct Signs {
  /// Something runs that was not read.
  bool unread = false;
  bool may_use_cpus = false;
  bool may_use_nodes = false;
  bool may_use_gpu = false;
  /// The most commands in one pipeline.
  int64_t widest = 1;
  std::optional<Demand> first_program;
  std::optional<Demand> needs_gpu;
  /// The largest of each.
  std::optional<Demand> threads;
  std::optional<Demand> buffer;
  std::vector<Check> missing;
};

/// What the readings of an array's elements share.
struct Sources {
  Files files;
  Trees trees;
  std::map<std::string, std::optional<Pairs>> settings;
  std::map<std::string, bool> secret;
};

/// Bounds the work of one reading. A step is about a word.
struct Budget {
  int64_t steps = 0;
  /// For a reading that no other process can stop, since some steps are slow.
  Deadline deadline = Deadline::max();
};

/// All that one reading of a job has found so far.
class Survey {
 public:
  Survey(Sources& shared, std::string start_folder, std::string home, Budget budget);

  Sources& sources;
  Traits traits;
  /// Of filters such as grep, which stand for a job only if it runs nothing else.
  Traits minor;
  Ledger ledger;
  Signs signs;
  /// By the name of their figure.
  std::map<std::string, Inputs> inputs;
  std::vector<std::string> gaps;
  /// A module or the like has changed PATH and other variables in ways that cannot be seen.
  bool environment_changed = false;

  /// False once the budget is used up.
  bool spend(size_t steps);
  void gap(const Spot& spot, std::string_view what);
  /// Something runs that cannot be read, and so may read or write anything.
  void lose_track(const Spot& spot, std::string_view what);

  /// script/secrets.h would remove some of it.
  bool is_secret(const std::string& text);
  /// Of several values under one name, the largest is kept. Unknown outranks all.
  static void add_figure(Traits& to, const std::string& name, std::optional<double> value);
  void add_mark(const std::string& mark);
  void add_program(const std::string& name, const Call& call);
  /// 0 is code that could not be read.
  void add_code(uint64_t digest);

  /// Where the file that a command names is to be found before the job starts.
  [[nodiscard]] std::string locate(std::string_view folder, std::string_view word) const;
  /// The text that the job will find at a located path, or null.
  const std::string* text_of(const std::string& path);
  /// A folder that holds much that is not the job's: "/tmp", the home, the one it starts in.
  [[nodiscard]] bool is_common(const std::string& path) const;
  /// Nullopt if the word names no input, and empty if it names one that the job makes.
  std::optional<Inputs> input(const Call& call, const std::string& word, Role role);
  void wrote(const Call& call, std::string_view word, std::optional<std::string> text = {});
  /// The path does not exist, and nothing suggests that it will for the job.
  bool surely_missing(const Call& call, const std::string& path);
  void check_input(const Call& call, const std::string& word);
  void check_output_folder(const Call& call, std::string_view word);
  void report(const Spot& spot, const char* id, std::string message, std::string fix);

  Traits finish();

 private:
  std::optional<Inputs> index_files(const std::string& stem);
  bool may_be_on_nodes_only(const std::string& path);

  std::string start_folder_;
  std::string home_;
  Budget budget_;
  std::set<uint64_t> digests_;
  struct Runs {
    std::optional<double> count = 0;
    bool looped = false;
  };
  std::map<std::string, Runs> runs_;
};

/// Keeps the larger.
void raise_demand(std::optional<Demand>& demand, Demand other);

}  // namespace jobfit::script
