#include "script/checks.h"

#include <algorithm>

#include "base/text.h"
#include "script/programs.h"
#include "script/values.h"
#include "script/words.h"

namespace jobfit::script {
namespace {

using Checks = std::vector<Check>;

constexpr size_t kMostOfAKind = 3;
/// Where a core has two threads, a job that asks for one CPU is given two.
constexpr int64_t kLeastGiven = 2;
constexpr int64_t kManyCpus = 4;

void gather_comments(const Node& node, std::set<int>& lines) {
  if (node.type == "comment") {
    lines.insert(node.line);
  }
  for (const Node& child : node.children) {
    gather_comments(child, lines);
  }
}

/// "$NAME", "${NAME}" or "$(command)", as far as it is short.
Text variable_in(Text directive) {
  directive = directive.substr(0, directive.find(" #"));
  const size_t at = directive.find('$');
  if (at == Text::npos || at + 1 == directive.size() ||
      !(is_letter(directive[at + 1]) || is_digit(directive[at + 1]) ||
        listed("{ ( _", directive.substr(at + 1, 1))) ||
      // A shell does read --wrap, and a comment is only text.
      directive.find("--wrap") != Text::npos || directive.find("--comment") != Text::npos) {
    return {};
  }
  const size_t end = directive.find_first_of(" /.-\"',})", at);
  return directive.substr(
      at, end == Text::npos ? end : end - at + (listed("} )", directive.substr(end, 1)) ? 1 : 0));
}

std::string fix_for_variable(Text variable) {
  const auto holds = [&](Text part) { return variable.find(part) != Text::npos; };
  const char* pattern = holds("ARRAY_TASK_ID")    ? "%a"
                        : holds("ARRAY_JOB_ID")   ? "%A"
                        : holds("SLURM_JOB_NAME") ? "%x"
                        : holds("SLURM_JOB")      ? "%j"
                        : holds("USER")           ? "%u"
                                                  : nullptr;
  return fmt::format("write the value itself{}, or give the option on sbatch's command line",
                     pattern != nullptr ? fmt::format(" ({} in the name of a log)", pattern) : "");
}

/// The first of these options that is in force, or else the command line.
Spot spot_of(const Submission& job, Text names, const std::string& file) {
  while (!names.empty()) {
    if (const Option* option = job.find(take_until(names, ' '))) {
      return {file, option->origin == Origin::kScript ? option->line : 0};
    }
  }
  return {file, 0};
}

class RequestChecker {
 public:
  RequestChecker(const Signs& signs, const Submission& job, const std::string& file)
      : signs_(signs),
        job_(job),
        file_(file),
        cpus_(*job.request.cpus),
        nodes_(*job.request.nodes),
        gpus_(*job.request.gpus) {}

  Checks all() && {
    check_threads();
    check_buffer();
    check_gpu();
    if (!signs_.unread && signs_.first_program) {
      check_waste();
    }
    return std::move(checks_);
  }

 private:
  void add(const char* id, const Spot& spot, std::string message, std::string fix) {
    checks_.push_back(
        {id, spot.file.empty() ? file_ : spot.file, spot.line, std::move(message), std::move(fix)});
  }

  void check_threads() {
    // The site may give CPUs with each GPU.
    const bool stated = gpus_ == 0 || job_.cpus_per_task || job_.find("cpus-per-gpu") != nullptr;
    const bool even = job_.find("ntasks-per-node") != nullptr || job_.tasks == nodes_;
    const int64_t most = even ? (cpus_ + nodes_ - 1) / nodes_ : cpus_;
    if (const auto& threads = signs_.threads;
        threads && stated && !job_.exclusive &&
        threads->amount > amount(std::max(most, kLeastGiven))) {
      add("too-many-threads", threads->spot,
          fmt::format("{} starts {} threads or workers, but the job has {}{}", threads->what,
                      threads->amount, count_of(most, "CPU"), nodes_ > 1 ? " on a node" : ""),
          fmt::format("ask for --cpus-per-task={}, or take the number from $SLURM_CPUS_PER_TASK",
                      threads->amount));
    }
  }

  void check_buffer() {
    const auto memory = job_.request.memory;
    if (!signs_.buffer || !memory || job_.whole_node_memory ||
        (job_.exclusive && job_.memory_form != MemoryForm::kPerNode)) {
      return;
    }
    const Bytes most(memory->count() / (job_.memory_form == MemoryForm::kPerNode ? nodes_ : 1));
    // With CPUs that the site adds, or rounds up to, comes more memory.
    const bool may_grow = job_.memory_form == MemoryForm::kPerCpu &&
                          (cpus_ == 1 || (gpus_ > 0 && !job_.cpus_per_task));
    if (signs_.buffer->amount > amount(most) * (may_grow ? kLeastGiven : 1) &&
        (!may_grow || gpus_ == 0)) {
      add("buffer-above-memory", signs_.buffer->spot,
          fmt::format("{} may grow to {}, but the job has {}", signs_.buffer->what,
                      format_size(to_bytes(signs_.buffer->amount)), format_size(most)),
          fmt::format(
              "lower it to {}, or ask for {}", format_memory_option(to_bytes(0.8 * amount(most))),
              memory_flag(job_, to_bytes(1.25 * signs_.buffer->amount * amount(nodes_)), cpus_)));
    }
  }

  void check_gpu() {
    // Some sites give a node's GPUs to every job on it.
    std::string place = job_.request.partition + job_.request.features + job_.request.qos;
    std::ranges::transform(place, place.begin(), to_upper);
    if (signs_.needs_gpu && gpus_ == 0 && !job_.exclusive && job_.find("gres") == nullptr &&
        place.find("GPU") == std::string::npos && job_.unknown_options.empty()) {
      add("missing-gpu", signs_.needs_gpu->spot,
          fmt::format("{} needs a GPU, but the job asks for none", signs_.needs_gpu->what),
          "ask for --gpus=1");
    }
  }

  void check_waste() {
    const std::string& program = signs_.first_program->what;
    if (gpus_ > 0 && !signs_.may_use_gpu) {
      add("unused-gpu", spot_of(job_, "gres gpus gpus-per-node gpus-per-task", file_),
          fmt::format("the job asks for {}, but nothing that it runs can use one",
                      count_of(gpus_, "GPU")),
          "remove the request for GPUs");
    }
    if (nodes_ > 1 && !signs_.may_use_nodes) {
      add("no-launcher", spot_of(job_, "nodes nodelist ntasks", file_),
          fmt::format(
              "the job asks for {} nodes, but with no srun or mpirun, {} runs on the first alone",
              nodes_, program),
          "ask for --nodes=1 or, if the program uses MPI, start it with srun");
    } else if (cpus_ >= kManyCpus && cpus_ >= 2 * signs_.widest && !signs_.may_use_cpus &&
               !job_.exclusive) {
      add("serial-program", spot_of(job_, "cpus-per-task ntasks ntasks-per-node", file_),
          fmt::format("the job asks for {} CPUs, but {} as it is run here uses one", cpus_,
                      program),
          fmt::format("ask for {}{}, or give the program its option for threads if it has one",
                      count_of(signs_.widest, "CPU"),
                      job_.find("mem") != nullptr ? "" : " and state the memory with --mem"));
    }
  }

  const Signs& signs_;
  const Submission& job_;
  const std::string& file_;
  int64_t cpus_;
  int64_t nodes_;
  int64_t gpus_;
  Checks checks_;
};

}  // namespace

Checks check_text(Text text, const std::string& file, Trees& trees) {
  Checks checks;
  const auto add = [&](Check check) {
    if (std::ranges::count(checks, check.id, &Check::id) < static_cast<int>(kMostOfAKind)) {
      checks.push_back(std::move(check));
    }
  };
  if (const size_t at = text.find("\r\n"); at != Text::npos) {
    add({"windows-line-ends", file, line_at(text, at),
         "the script has Windows line ends, which sbatch refuses",
         "run dos2unix " + shell_word(file)});
  }
  int first_command = 0;
  std::optional<std::set<int>> comments;
  for (Line line; next_line(text, line);) {
    const Text bare = trim(line.text);
    if (first_command == 0 && !bare.empty() && !bare.starts_with('#') &&
        !bare.starts_with("\xEF\xBB\xBF#")) {
      first_command = line.number;
    }
    if (!line.text.starts_with("#SBATCH") || !trim(line.text.substr(7)).starts_with('-')) {
      continue;
    }
    if (const Text variable = variable_in(line.text); first_command == 0 && !variable.empty()) {
      add({"variable-in-directive", file, line.number,
           fmt::format("sbatch does not expand {} in a directive", quote(variable)),
           fix_for_variable(variable)});
    }
    // In a here-document or a string it is part of another script.
    if (first_command != 0 && !comments) {
      const bool is_python = program_name(interpreter_of(text)) == "python";
      const Node* tree = trees.parse(is_python ? Language::kPython : Language::kShell, text);
      gather_comments(tree != nullptr ? *tree : Node(), comments.emplace());
    }
    if (first_command != 0 && comments->contains(line.number)) {
      add({"late-directive", file, line.number,
           fmt::format("sbatch ignores this #SBATCH line, as it follows the command on line {}",
                       first_command),
           fmt::format("move it above line {}", first_command)});
    }
  }
  return checks;
}

void check_start(Survey& survey, const Call& start, Text text, const Submission& job) {
  const std::string interpreter = interpreter_of(text);
  const bool bare = interpreter.find('/') == std::string::npos;
  if (!interpreter.empty() &&
      (bare ? look_up(survey, start, interpreter) == ""
            : survey.surely_missing(start, path_from(start.folder, interpreter)))) {
    survey.report(
        {start.spot.file, 1}, "missing-interpreter",
        fmt::format("{} {}", quote(interpreter), bare ? "is not in PATH" : "does not exist"),
        "name an interpreter that exists after #!");
  }
  for (const char* name : {"output", "error"}) {
    const std::string log = value_of(job, name);
    const std::string folder(folder_name(log.substr(0, log.find('%')) + 'x'));
    if (log.find('$') == std::string::npos &&
        survey.surely_missing(start, path_from(start.folder, folder))) {
      survey.report(
          spot_of(job, name, start.spot.file), "missing-output-folder",
          fmt::format("the folder {} for the job's log does not exist, and a Slurm that does "
                      "not create it fails the job with no message",
                      quote(folder)),
          fmt::format("run mkdir -p {} before you submit", shell_word(folder)));
    }
  }
}

Checks check_request(const Signs& signs, const Submission& job, const std::string& file) {
  return RequestChecker(signs, job, file).all();
}

}  // namespace jobfit::script
