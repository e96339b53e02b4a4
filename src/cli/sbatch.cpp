#include "slurm/sbatch.h"

#include <unistd.h>

#include <algorithm>

#include "base/relay.h"
#include "cli/counsel.h"
#include "cli/measure.h"
#include "cli/shared_flags.h"

namespace jobfit::cli {
namespace {

using Words = std::vector<std::string>;

constexpr int kNotFound = 127;
constexpr Flag kApplyFlag = {
    "apply", "",
    "Submit with the advised memory and time, and without CPUs that timelines show idle"};
constexpr Flag kMeasureFlag = {"measure", "",
                               "Record what the job does over time, for jobfit sync to collect"};
constexpr Flag kNoSubmitFlag = {"no-submit", "",
                                "Only print the advice, and nothing if there is none"};

/// sbatch would print something and stop, without reading a script.
bool only_informs(const script::CommandLine& command_line) {
  return std::ranges::any_of(command_line.components.front(), [](const script::Option& option) {
    return option.name == "help" || option.name == "usage" || option.name == "version";
  });
}

/// All that can be read. An error would meet sbatch in the same place.
std::string read_standard_input() {
  std::string text;
  std::array<char, 65536> buffer{};
  const File input(dup(STDIN_FILENO));
  for (auto count = input.read(buffer); count.ok() && *count > 0; count = input.read(buffer)) {
    text.append(buffer.data(), *count);
  }
  return text;
}

struct Submitter {
  std::string sbatch;
  std::optional<std::string> piped;
  Counsel counsel;
  /// The start of what sbatch wrote on standard error, if advice was applied.
  std::string errors;

  /// Returns sbatch's status.
  Result<int> submit(Words words, bool as_advised) {
    constexpr size_t kEnough = 64 * kKiB;
    words.insert(words.begin(), "sbatch");
    const Launch launch{.words = std::move(words), .path = sbatch};
    std::string output;
    Relay relay{.input = piped, .on_output = [&](std::string_view piece) {
                  output.append(output.size() < kEnough ? piece : "");
                  // With --wait, the id comes long before the end.
                  if (const std::string id = slurm::submitted_id(output); !id.empty()) {
                    counsel.submitted(id, as_advised);
                  }
                }};
    if (as_advised) {
      relay.on_errors = [&](auto piece) { errors.append(errors.size() < kEnough ? piece : ""); };
    }
    const auto status = run_relayed(launch, relay);
    if (!status.ok() && !piped) {
      // Out of processes or descriptors, this one can still become sbatch.
      counsel.submitted("", as_advised);
      return become(launch);
    }
    if (status.ok() && *status == 0) {
      counsel.submitted("", as_advised);
    }
    return status;
  }
};

Status run_sbatch(Invocation& call) {
  guard_standard_streams();
  Words words = call.arguments.operands;
  const bool submits = !call.arguments.has("no-submit");
  Submitter submitter{slurm::find_sbatch().value_or("")};
  if (submits && submitter.sbatch.empty()) {
    call.console.error("sbatch is not in PATH; jobfit advise works without it");
    call.exit_code = kNotFound;
    return {};
  }
  Counsel& counsel = submitter.counsel;
  const auto command_line = script::parse_command_line(words);
  if (!command_line.ok()) {
    counsel = submits ? Counsel::none(command_line.error().message) : Counsel();
  } else if (!only_informs(*command_line)) {
    if (!command_line->script_path && !command_line->wraps()) {
      submitter.piped = read_standard_input();
    }
    counsel = Counsel::seek(call.arguments, *command_line, submitter.piped);
  }
  std::fputs(counsel.text.c_str(), stderr);
  if (!submits) {
    return {};
  }
  if (command_line.ok()) {
    // Scripts often have a --db, --json or --site of their own.
    warn_of_late_flags(call, {kApplyFlag, kMeasureFlag, kNoSubmitFlag},
                       command_line->script_arguments);
  }
  MeasuredCopy copy;
  if (call.arguments.has("measure") && command_line.ok() && !only_informs(*command_line)) {
    if (const Status status = copy.arrange(*command_line, words, submitter.piped); !status.ok()) {
      call.console.error(status.error().within("the job will not be measured").message);
    }
  }
  const bool applies = !counsel.flags.empty();
  Words advised = words;
  if (applies) {
    advised.insert(advised.begin() + static_cast<ptrdiff_t>(command_line->option_ends.front()),
                   counsel.flags.begin(), counsel.flags.end());
  }
  TRY_ASSIGN(int status, submitter.submit(advised, applies));
  if (applies && status != 0 && slurm::was_refused_for_size(submitter.errors)) {
    call.console.error("Slurm refused the advice, so the job goes as written; run jobfit sync");
    TRY_ASSIGN(status, submitter.submit(words, false));
  }
  counsel.finish();
  copy.remove();
  call.exit_code = pass_on(status);
  return {};
}

}  // namespace

Command sbatch_command() {
  return {.name = "sbatch",
          .summary = "Advise in a line, then submit with sbatch",
          .operands = Command::Operands::kSbatch,
          .operand_name = "SBATCH_ARGUMENTS",
          .flags = {kApplyFlag, kMeasureFlag, kNoSubmitFlag, kRiskFlag, kSiteFlag},
          .examples =
              "  jobfit sbatch job.sh\n  jobfit sbatch --apply --array=1-50 job.sh input.txt\n\n"
              "All other arguments, standard output and the exit code are sbatch's own. If jobfit "
              "fails,\nthe job is submitted as written. For sbatch's help: jobfit sbatch -- --help",
          .run = run_sbatch,
          .own_settings = true};
}

}  // namespace jobfit::cli
