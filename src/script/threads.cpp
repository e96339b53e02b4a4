#include "script/threads.h"

#include <algorithm>
#include <set>
#include <string>

#include "base/text.h"
#include "script/letters.h"
#include "script/names.h"

namespace jobfit::script {
namespace {

using Names = std::initializer_list<std::string_view>;

/// What gives the number of CPUs that the job has.
const Names kAllocation = {"SLURM_CPUS_PER_TASK",
                           "SLURM_CPUS_ON_NODE",
                           "SLURM_JOB_CPUS_PER_NODE",
                           "SRUN_CPUS_PER_TASK",
                           "SLURM_NTASKS",
                           "SLURM_NPROCS",
                           "nproc"};
/// Parts of a name that make its value a count: --num-workers, MKL_NUM_THREADS, Pool(8).
const Names kCountParts = {"THREAD",   "CPU",  "CORES", "PROC",        "WORKER", "JOBS",
                           "PARALLEL", "POOL", "TASKS", "MAKECLUSTER", "RANKS"};
const Names kCountOptions = {"-j", "-t",  "-T",  "-p",   "-P",   "-@",     "-c",     "-n",
                             "-w", "-np", "-nt", "-nct", "--np", "-ntomp", "-ntmpi", "+p"};
/// Their short options mean other things.
const Names kPlainCommands = {"[",    "cp",   "cut",   "date",   "echo",   "grep", "head",
                              "ln",   "ls",   "mkdir", "mktemp", "mv",     "nice", "sed",
                              "sort", "tail", "tar",   "test",   "ulimit", "wc"};
/// They hold a program to certain CPUs, or run what is put together elsewhere.
const Names kUnsureCommands = {"taskset", "numactl", "eval", "GOMP_CPU_AFFINITY"};
const Names kStepGpuOptions = {"--gres", "--gpus", "-G", "--gpus-per-node", "--gpus-per-task"};
/// Of torchrun, Accelerate, DeepSpeed, Lightning, vLLM and MPI.
const Names kGpuCounts = {"CUDA_VISIBLE_DEVICES",
                          "--nproc_per_node",
                          "--nproc-per-node",
                          "--num_processes",
                          "--num_gpus",
                          "--num-gpus",
                          "--gpus",
                          "--devices",
                          "--tensor-parallel-size",
                          "-np"};

bool among(Names names, std::string_view name) {
  return std::ranges::find(names, name) != names.end();
}

bool in_word(char c) {
  return in_variable_name(c) || c == '-' || c == '@' || c == '+';
}

/// Removes the next run of such characters from `text`, with all before it.
std::string_view take_while(std::string_view& text, bool (*within)(char)) {
  const auto* begin = std::ranges::find_if(text, within);
  const auto* end = std::find_if_not(begin, text.end(), within);
  text = {end, text.end()};
  return {begin, end};
}

/// `rest` follows an option. Its value is given without quotes or a dollar sign before it.
std::string_view value_in(std::string_view rest) {
  return rest.substr(std::min(rest.find_first_not_of(" \t=\"'${"), rest.size()));
}

bool names_a_count(std::string_view word) {
  std::string upper(word);
  std::ranges::transform(upper, upper.begin(), to_upper);
  return std::ranges::any_of(
      kCountParts, [&](std::string_view part) { return upper.find(part) != std::string::npos; });
}

/// The expansion that starts `text`: $NAME, ${...}, $(...) or `...`.
std::string_view expansion_at(std::string_view text) {
  text = text.substr(0, 200);
  if (text.starts_with('`')) {
    return text.substr(0, text.find('`', 1));
  }
  size_t end = 1;
  for (int depth = 0; end < text.size(); ++end) {
    const char c = text[end];
    depth += (c == '(' || c == '{' ? 1 : 0) - (c == ')' || c == '}' ? 1 : 0);
    if (depth <= 0 && !in_variable_name(c)) {
      break;
    }
  }
  return text.substr(0, end);
}

bool is_shell(std::string_view first_line) {
  while (!first_line.empty()) {
    if (listed(kShells, take_while(first_line, in_variable_name))) {
      return true;
    }
  }
  return false;
}

class Reader {
 public:
  /// One command, or as much of one as stands between two of `;|&` and the line's ends.
  bool fixes(std::string_view command) {
    const auto words = split_words(command.substr(0, 200));
    const auto first = std::ranges::find_if(words, [](std::string_view word) {
      return !among({"if", "then", "else", "do", "!"}, word);
    });
    const bool plain = first != words.end() && (among(kPlainCommands, *first) || *first == "[[") &&
                       command.find("$(") == std::string_view::npos &&
                       command.find('`') == std::string_view::npos;
    for (std::string_view rest = command; !rest.empty();) {
      std::string_view word = take_while(rest, in_word);
      // As in -j8.
      if (const size_t digits = word.find_last_not_of("0123456789") + 1;
          among(kCountOptions, word.substr(0, digits))) {
        rest = {word.begin() + digits, rest.end()};
        word = word.substr(0, digits);
      }
      if (among(kUnsureCommands, word) || word_fixes(word, rest, plain)) {
        return true;
      }
    }
    return false;
  }

 private:
  enum class Value : uint8_t { kOther, kAllocated, kFixed };

  bool word_fixes(std::string_view word, std::string_view rest, bool plain) {
    const bool option = word.starts_with('-') || word.starts_with('+');
    if (!option && rest.starts_with('=')) {
      if (value_at(rest) == Value::kAllocated) {
        allocated_.emplace(word);
      } else {
        allocated_.erase(std::string(word));
      }
    }
    const bool takes_value = option || trim(rest).find_first_of("=(:") == 0;
    // Spark's local[8].
    const bool count = (takes_value && names_a_count(word)) ||
                       (!plain && among(kCountOptions, word)) ||
                       (word == "local" && rest.starts_with('['));
    return count && value_at(rest) == Value::kFixed;
  }

  /// What cannot be traced to the allocation is taken to be fixed.
  [[nodiscard]] Value value_at(std::string_view text) const {
    text.remove_prefix(std::min(text.find_first_not_of(" \t=:([\"'"), text.size()));
    if (!text.starts_with('$') && !text.starts_with('`')) {
      return !text.empty() && is_digit(text.front()) ? Value::kFixed : Value::kOther;
    }
    for (text = expansion_at(text); !text.empty();) {
      const std::string_view name = take_while(text, in_variable_name);
      // nproc --all counts the whole node.
      if ((among(kAllocation, name) && !text.starts_with(" --all")) || allocated_.contains(name)) {
        return Value::kAllocated;
      }
      // In ${THREADS:-$(nproc)}, the environment decides.
      if (text.starts_with(":-") || text.starts_with(":=")) {
        break;
      }
    }
    return Value::kFixed;
  }

  /// Variables that follow the allocation.
  std::set<std::string, std::less<>> allocated_;
};

/// Without comments, and with continued lines joined. A '#' after a quote may be within it.
std::string code_of(std::string_view script) {
  std::string code;
  while (!script.empty()) {
    std::string_view line = trim(take_until(script, '\n'));
    const size_t comment = line.starts_with('#') ? 0 : line.find(" #");
    line = line.find_first_of("\"'") < comment ? line : line.substr(0, comment);
    const bool continued = line.ends_with('\\');
    code.append(line.substr(0, line.size() - (continued ? 1 : 0))) += continued ? ' ' : '\n';
  }
  return code;
}

}  // namespace

bool fixes_threads(std::string_view script) {
  if (script.starts_with("#!") && !is_shell(script.substr(0, script.find('\n')))) {
    return true;
  }
  const std::string code = code_of(script) + '\n';
  Reader reader;
  for (size_t from = 0, end = 0; from < code.size(); from = end + 1) {
    end = code.find_first_of(";|&\n", from);
    // Commands put in the background are processes counted by hand. 2>&1 and && are not.
    const bool background = code[end] == '&' && end > 0 &&
                            !among({"&", ">", "<", "|"}, code.substr(end - 1, 1)) &&
                            !among({"&", ">"}, code.substr(end + 1, 1));
    if (background || reader.fixes(std::string_view(code).substr(from, end - from))) {
      return true;
    }
  }
  return false;
}

bool fixes_memory(std::string_view script) {
  const std::string code = code_of(script);
  if (code.find("srun") == std::string::npos) {
    return false;
  }
  // The option may reach srun through a variable or an array, so it counts on any line.
  for (std::string_view rest = code; !rest.empty();) {
    if (among({"--mem", "--mem-per-cpu", "--mem-per-gpu"}, take_while(rest, in_word))) {
      const auto value = value_in(rest);
      if (!value.starts_with("SLURM_MEM_PER_") && !value.starts_with("0 ")) {
        return true;
      }
    }
  }
  return false;
}

bool fixes_gpus(std::string_view script, int64_t gpus) {
  const std::string code = code_of(script);
  const bool has_steps = code.find("srun") != std::string::npos;
  for (std::string_view rest = code; !rest.empty();) {
    const std::string_view word = take_while(rest, in_word);
    const auto value = value_in(rest);
    const bool of_step = has_steps && (among(kStepGpuOptions, word) || word.starts_with("-G"));
    const bool picks =
        gpus > 1 && word == "cuda" && rest.starts_with(':') && !rest.starts_with(":0");
    const bool counts = gpus > 1 && (among(kGpuCounts, word) || word == "devices") &&
                        rest.find_first_of("= ") == 0 && !value.starts_with("gpu") &&
                        !value.starts_with("auto");
    if ((of_step || counts || picks) && !value.starts_with("SLURM_")) {
      return true;
    }
  }
  return false;
}

}  // namespace jobfit::script
