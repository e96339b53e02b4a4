#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "job/traits.h"

namespace jobfit::script {

enum class Origin { kScript, kEnvironment, kCommandLine };

/// One sbatch option as it was given.
struct Option {
  /// The full long name without dashes, however it was spelt: "cpus-per-task".
  std::string name;
  std::optional<std::string> value;
  Origin origin = Origin::kCommandLine;
  /// For a script's option: the line (from 1), and the bytes of the script that hold the option
  /// and its value. `length` is 0 where they cannot be replaced alone, as in #PBS lines.
  int line = 0;
  size_t offset = 0;
  size_t length = 0;
};

/// sbatch's arguments, taken apart.
struct CommandLine {
  /// The options of each component of a heterogeneous job; a plain job has one.
  std::vector<std::vector<Option>> components;
  /// For each component, the index of the first argument that is not one of its options ("--",
  /// ":", the script or the end): an option put there outranks all that came before.
  std::vector<size_t> option_ends;
  /// Absent with --wrap, and when the script comes on standard input.
  std::optional<std::string> script_path;
  std::vector<std::string> script_arguments;

  [[nodiscard]] bool wraps() const;
};

/// `arguments` leaves out the program's name. Errors are wrong usage.
Result<CommandLine> parse_command_line(std::span<const std::string> arguments);

/// How many arguments (1 or 2) the sbatch option that starts `arguments` takes up, or 0 if
/// `arguments` does not start with an option. An unknown option takes 1.
size_t option_length(std::span<const std::string> arguments);

/// The option in which a job states its memory.
enum class MemoryForm { kPerNode, kPerCpu, kPerGpu };

/// What one job, or one component of a heterogeneous job, asks for.
struct Submission {
  /// Totals. `user`, `input_size` and `traits` are left empty, and so is what Slurm would take from
  /// the site's defaults: memory, time limit, partition, account and QoS. `cpus`, `nodes` and
  /// `gpus` are always set, to the least that the options allow.
  Request request;
  MemoryForm memory_form = MemoryForm::kPerNode;
  /// The options fix the number of nodes. If not, Slurm may spread the tasks over more.
  bool nodes_fixed = true;
  int64_t tasks = 1;
  /// Absent unless --cpus-per-task, or cpu in --tres-per-task, is given.
  std::optional<int64_t> cpus_per_task;
  /// --mem=0: all the memory of each node.
  bool whole_node_memory = false;
  /// The job is given all the CPUs of its nodes, whatever `request.cpus` says.
  bool exclusive = false;
  /// 0 for a job that is not an array.
  int64_t array_elements = 0;
  /// Those that were read, where they differ: see script/reading.h.
  std::vector<Element> elements;
  /// Every option given, lowest precedence first: script, environment, command line. Before
  /// those come the ones that sbatch carries over from other components. A variable that gives
  /// way to a rival option, as SBATCH_MEM_PER_NODE does to --mem-per-cpu, is left out.
  std::vector<Option> options;
  /// Options that are not sbatch's own and were passed over, once each, as "--container-image". A
  /// site's SPANK plugins may add them. A near miss of a real option is an error instead.
  std::vector<std::string> unknown_options;
  /// The job may run as many threads on fewer CPUs: see script/threads.h.
  bool fixes_threads = true;
  /// Its steps ask for memory of their own.
  bool fixes_memory = false;
  /// Its commands name a number or a type of GPUs.
  bool fixes_gpus = false;

  /// The option of that name that is in force, or null.
  [[nodiscard]] const Option* find(std::string_view name) const;
};

using Environment = std::function<std::optional<std::string>(const char* name)>;

/// sbatch refuses a larger script by default (max_script_size).
constexpr size_t kMaxScriptBytes = 4 * kMiB;

/// Joins the command line, SBATCH_* variables and the script's directives as sbatch does, and
/// gives one Submission a component. `text` is ignored with --wrap. An error names the script's
/// line or the variable. Where Slurm's releases differ, what any of them takes is taken.
Result<std::vector<Submission>> resolve(const CommandLine& command_line, std::string_view text,
                                        const Environment& environment);

/// The option that gives the job at least `total` memory, in the submission's own form, if it
/// runs on `cpus` CPUs in all: "--mem=6G", "--mem-per-cpu=1500M".
std::string memory_flag(const Submission& submission, Bytes total, int64_t cpus);

/// The number of parts (nodes, CPUs or GPUs) that memory_flag divides the total into.
int64_t memory_parts(const Submission& submission, int64_t cpus);

}  // namespace jobfit::script
