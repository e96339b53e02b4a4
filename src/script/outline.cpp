#include "script/outline.h"

#include <algorithm>

#include "base/text.h"
#include "script/effects.h"
#include "script/programs.h"
#include "script/stage.h"
#include "script/threads.h"

namespace jobfit::script {
namespace {

constexpr Text kIdentity = "$ BASHPID PPID SLURM_JOB_ID SLURM_JOBID SLURM_ARRAY_JOB_ID";
constexpr Text kScratch =
    "TMPDIR TMP TEMP SLURM_TMPDIR LOCAL_SCRATCH LOCALSCRATCH L_SCRATCH LSCRATCH";
/// Programs inherit these without an export.
constexpr Text kInherited = "PATH HOME LD_LIBRARY_PATH PYTHONPATH TMPDIR CUDA_VISIBLE_DEVICES IFS";

/// The line of the first thing that the grammar could not read, or 0.
int first_error(const Node& node) {
  if (node.type == "ERROR" || (!node.named && node.text.empty())) {
    return node.line;
  }
  for (const Node& child : node.children) {
    if (const int line = first_error(child)) {
      return line;
    }
  }
  return 0;
}

std::string without_directives(Text comments) {
  std::string kept;
  while (!comments.empty()) {
    const Text line = take_until(comments, '\n');
    const bool directs = std::ranges::any_of(split_words("#SBATCH #SLURM #PBS #BSUB"),
                                             [&](Text mark) { return line.starts_with(mark); });
    kept += directs || (comments.empty() && trim(line).empty() && !line.empty())
                ? ""
                : std::string(line) + '\n';
  }
  return kept;
}

/// Follows what each statement leaves to later ones, and bars the cuts that would part them.
class Bonds {
 public:
  explicit Bonds(std::vector<Statement>& statements) : statements_(statements) {}

  /// Returns whether the statement, which is the last, is set-up.
  bool add(const Effects& effects, Text text) {
    const size_t at = statements_.size() - 1;
    const int64_t line = statements_.back().line;
    statements_.back().bond = !lasting_.empty() ? lasting_ : background_;
    bool varies = effects.varies;
    bool reckoned = false;
    std::string local = effects.local_place;
    for (const std::string& name : effects.uses) {
      if (const auto source = fleeting_.find(name); source != fleeting_.end()) {
        bar(source->second,
            fmt::format("line {} uses ${}, which line {} computes and another job would not have",
                        line, name, statements_[source->second].line));
        varies = true;
      } else if (listed(kIdentity, name)) {
        varies = true;
        share(identity_, effects.works, fmt::format("${}, which differs from job to job", name));
      } else if (listed("? ! PIPESTATUS", name) && at > 0) {
        bar(at - 1, fmt::format("line {} uses ${} of the command before it", line, name));
      }
      if (listed(kScratch, name) || local_.contains(name)) {
        local = fmt::format("${}", name);
      }
      reckoned = reckoned || reckoned_.contains(name) ||
                 (effects.reckons && (follows_allocation(name) || counts_.contains(name)));
    }
    share(local_files_, effects.works && !local.empty(),
          fmt::format("the node's own files ({})", local));
    statements_.back().holds_cpus = reckoned && effects.works;

    const bool repeatable = !effects.works && !varies && effects.lasting.empty();
    const bool counts = std::ranges::any_of(effects.uses, [&](auto& name) {
      return follows_allocation(name) || counts_.contains(name);
    });
    exported_.insert(effects.exports.begin(), effects.exports.end());
    for (const std::string& name : effects.sets) {
      const bool inherited = exported_.contains(name) || listed(kInherited, name);
      if (!repeatable || effects.looks_at_files) {
        fleeting_[name] = at;
        last(inherited,
             fmt::format("line {} computes ${}, which later programs inherit", line, name));
      } else if (text.starts_with(fmt::format("{}=", name))) {
        fleeting_.erase(name);
      }
      last(inherited && !local.empty() && !listed(kScratch, name),
           fmt::format("line {} points later programs to the node's own files ({})", line, local));
      for (const auto& [is, set] :
           {std::pair(!local.empty(), &local_), {reckoned, &reckoned_}, {counts, &counts_}}) {
        if (is) {
          set->insert(name);
        }
      }
    }
    last(!effects.lasting.empty(), fmt::format("line {} {}", line, effects.lasting));
    last(effects.changes_folder && !local.empty(),
         fmt::format("line {} moves to a folder of the node's own ({})", line, local));
    last(effects.changes_shell && !repeatable,
         fmt::format("line {} changes the shell in a way that another job could not repeat", line));
    if (effects.submits && effects.uses.contains("0")) {
      last(true, fmt::format("line {} submits the script itself", line));
      bar(0, lasting_);
    }
    if (effects.goes_to_background || text == "wait") {
      background_ =
          text == "wait"
              ? ""
              : fmt::format("line {} starts a command in the background, which no wait has ended",
                            line);
    }
    return repeatable && (effects.changes_shell || !effects.sets.empty());
  }

 private:
  /// Keeps the statements from `first` to the last together.
  void bar(size_t first, const std::string& reason) {
    for (Statement& statement : std::span(statements_).subspan(first + 1)) {
      if (statement.bond.empty()) {
        statement.bond = reason;
      }
    }
  }

  void share(std::optional<size_t>& user, bool uses, const std::string& what) {
    if (uses && user) {
      bar(*user, fmt::format("lines {} and {} both use {}", statements_[*user].line,
                             statements_.back().line, what));
    }
    user = uses ? statements_.size() - 1 : user;
  }

  void last(bool does, const std::string& reason) {
    lasting_ = does && lasting_.empty() ? reason : lasting_;
  }

  std::vector<Statement>& statements_;
  /// Variables that a later job could not set again, each with the statement that set it.
  std::map<std::string, size_t, std::less<>> fleeting_;
  Variables exported_;
  /// Variables that name a place on the node, that follow the job's CPUs, and that are sums of
  /// those.
  Variables local_;
  Variables counts_;
  Variables reckoned_;
  /// The latest statements that worked with the job's id, and with the node's own files.
  std::optional<size_t> identity_;
  std::optional<size_t> local_files_;
  /// Why no cut may come from here on: at all, and before the next wait.
  std::string lasting_;
  std::string background_;
};

}  // namespace

Result<Pieces> take_apart(Text text, int64_t tasks) {
  const std::string interpreter = interpreter_of(text);
  if (!listed("sh bash dash ksh", base_name(interpreter))) {
    return fail("it is not a script of sh, bash, dash or ksh");
  }
  Trees trees;
  const Node* root = trees.parse(Language::kShell, text);
  if (root == nullptr) {
    return fail("the script is too large or too deeply nested to read");
  }
  if (const int line = first_error(*root)) {
    return fail("line {} of the script could not be read", line);
  }
  Pieces result{.first_line = std::string(text.substr(0, text.find('\n')))};
  EffectReader reader;
  reader.stops_at_errors = std::ranges::any_of(split_words(result.first_line), asks_to_stop);
  Bonds bonds(result.outline.statements);
  // The tree points into its own copy of the text, which starts with the #! comment.
  const auto offset = [&](const Node& node) -> size_t {
    return node.text.data() - root->text.data();
  };
  size_t done = std::min(result.first_line.size() + 1, text.size());
  const std::vector<Node>& nodes = root->children;
  for (size_t at = 0; at < nodes.size(); ++at) {
    const Node& node = nodes[at];
    if (!node.named || node.type == "comment") {
      continue;
    }
    Effects effects = reader.read(node);
    size_t end = offset(node) + node.text.size();
    for (; at + 1 < nodes.size() && (!nodes[at + 1].named || nodes[at + 1].type == "comment") &&
           !text.substr(0, end).ends_with('\n') &&
           text.substr(end, offset(nodes[at + 1]) - end).find('\n') == Text::npos;
         ++at) {
      effects.goes_to_background = effects.goes_to_background || nodes[at + 1].type == "&";
      end = offset(nodes[at + 1]) + nodes[at + 1].text.size();
    }
    const size_t begin = std::max(offset(node), done);
    std::string own(text.substr(begin, std::max(end, begin) - begin));
    result.outline.statements.push_back({.line = node.line, .programs = effects.programs});
    const bool is_set_up = bonds.add(effects, trim(node.text));
    Statement& statement = result.outline.statements.back();
    statement.holds_cpus =
        statement.holds_cpus || effects.takes_cpus || (effects.spreads && tasks > 1);
    statement.holds_memory = effects.spreads && fixes_memory(text);
    statement.holds_gpus = effects.takes_gpus;
    result.pieces.push_back({without_directives(text.substr(done, begin - done)),
                             own.ends_with('\n') ? own : own + '\n', is_set_up});
    std::ranges::move(effects.pipes, std::back_inserter(result.outline.pipes));
    result.uses_job_name = result.uses_job_name || effects.uses.contains("SLURM_JOB_NAME");
    done = end + (!own.ends_with('\n') && text.substr(end).starts_with('\n') ? 1 : 0);
  }
  result.stops_at_errors = reader.stops_at_errors;
  return result;
}

}  // namespace jobfit::script
