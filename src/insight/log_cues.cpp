#include "insight/log_cues.h"

#include <algorithm>
#include <array>

#include "insight/log_rules.h"

namespace jobfit::insight {
namespace {

struct CueRule {
  Cue cue;
  std::string_view phrases;
};

/// The first row with a phrase in the line is taken. Those up to kWarning matter in any log.
constexpr auto kCues = std::to_array<CueRule>({
    {Cue::kTraceback, "Traceback (most recent call last)"},
    {Cue::kIgnored,
     "Exception ignored in|Exception ignored on|--- Logging error ---|"
     "Error in atexit._run_exitfuncs|, in _run_finalizers"},
    {Cue::kFrame, "^File \"*\", line #"},
    {Cue::kFatal,
     "^what(): |^Caused by: |Fortran runtime error|forrtl: severe|^Exception in thread \"|"
     "^Error in * :"},
    {Cue::kWarning, "Warning message|Warning in *:|Warning: *:$|.py:#: *Warning: "},
    {Cue::kQuote,
     "^raise |^except |^echo |^print(|^printf|^grep |^trap |^throw |^catch |^if [ |^assert "},
    {Cue::kHandled,
     "retrying|will retry|retry # of|retry #/|retry in #|trying again|will try again|"
     "falling back|fall back to|falls back to|continuing|recovered|skipping|ignoring|(ignored)|"
     "non-fatal|nonfatal|not fatal|harmless|safely ignore|can be ignored|reducing batch|"
     "reducing the batch|halving|smaller batch size #|trying batch size|reconnected|"
     "going to /tmp instead|proceeding without"},
    {Cue::kHarmless,
     "warning:|warning]|level=warn|level=info|level=debug|"
     "NCCL INFO|UCX  WARN| - WARNING - | - INFO - |:INFO:|:WARNING:|"
     "Could not load dynamic library|dso_loader|Unable to register cu|TF-TRT|"
     "failed call to cuInit|computation placer already|cuda_driver.cc*failed to allocate|"
     "cuda_executor.cc*failed to allocate|cuda_driver.cc*CUDA_ERROR_OUT_OF_MEMORY|"
     "Unable to initialize backend|from LD_PRELOAD cannot be preloaded|"
     "no version information available|rm: cannot remove|rmdir: failed|ls: cannot access|"
     "find: *Permission denied|du: cannot|^tput: |^stty: |which: no |.bashrc: line|"
     ".bash_profile: line|/etc/profile|/etc/bashrc|kill: (|preserving permissions|"
     "preserving times|failed to preserve|pip's dependency resolver|_is_a_lwp|error: 0$|"
     "error: 0.|error: #.#|error: none|error: no error|errors: 0| 0 errors|no errors|: false$|"
     "=false$|: 0$|not a git repository|to avoid *out of memory|if you *out of memory|"
     "in case of |handler installed|installing *handler|installed *handler|registered *handler|"
     "registering *handler|no segmentation fault|Sending process # closing signal|"
     "floating-point exceptions are signalling|Failed to load image Python extension| PASSED|"
     " ... ok$|slurmstepd*cgroup|^Control socket connect("},
    {Cue::kSuccess,
     "completed successfully|finished successfully|successfully completed|successfully finished|"
     "training complete|training finished|finished training|normal termination|"
     "terminated normally$|all done|^done$|^done.|^done!|^finished|^completed|^success|"
     "exit code 0|exit code: 0|exit status 0|exit status: 0|JOB DONE|job finished|job completed|"
     "run complete"},
    {Cue::kProgress,
     "epoch #|epoch: #|epoch=#|epoch [|epoch':|^step #|^step: #|step=#|step #/|step #:|"
     "step # loss|iter #|iter: #|iter=#|iteration #|iteration: #|loss #|loss: |loss=|loss = |"
     "loss':|it/s|s/it|^processing |^processed |batch #|chunk #|^sample #|timestep|^Time = #|"
     "saved checkpoint|checkpoint saved"},
});

}  // namespace

Cue cue_of(std::string_view line, const LineShape& shape) {
  // The marks of set -x, of R's and Python's echo, of a comment, and of a boxed traceback.
  constexpr auto kQuoteMarks =
      std::to_array<std::string_view>({"+ ", "++ ", "> ", ">>> ", "#SBATCH", "--> ", "---> ", "│"});
  // IPython's arrow points at a numbered line. OpenFOAM's starts an error.
  if (!shape.body.starts_with("--> FOAM") &&
      std::ranges::any_of(kQuoteMarks, [&](auto mark) { return shape.body.starts_with(mark); })) {
    return Cue::kQuote;
  }
  static const Phrases cues(phrases_of(kCues));
  const auto found = cues.find(line, shape.body);
  return found ? kCues[found->row].cue : Cue::kNone;
}

bool may_matter(std::string_view line) {
  static const Phrases any = [] {
    auto phrases = phrases_of(log_rules());
    for (const CueRule& row : kCues) {
      phrases.push_back(row.cue >= Cue::kFrame && row.cue <= Cue::kWarning ? row.phrases : "");
    }
    phrases.emplace_back("Error|Exception|ERROR|FATAL|CRITICAL|SEVERE|(ERR)|[E::");
    return Phrases(phrases);
  }();
  return any.may_match(line);
}

}  // namespace jobfit::insight
