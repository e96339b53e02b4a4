#include "insight/failure_cause.h"

#include <algorithm>
#include <array>

namespace jobfit::insight {
namespace {

/// In the order of FailureCause.
constexpr auto kCauses = std::to_array<CauseWords>({
    {"host_oom", "It ran out of memory.", "Ask for more memory, or hold less at a time."},
    {"gpu_oom", "It ran out of GPU memory.",
     "Use a GPU with more memory, or a smaller batch, lower precision or activation checkpoints. "
     "--mem does not change GPU memory."},
    {"time_limit", "It reached its time limit.",
     "Ask for more time, or write checkpoints and go on from them in another job."},
    {"node_failure", "One of its nodes failed.",
     "Submit it again, away from that node. With --requeue, Slurm does so itself."},
    {"preempted", "It had to give way to another job.",
     "Submit it with --requeue and write checkpoints, or use a partition or QoS that is not "
     "preempted."},
    {"cancelled", "It was cancelled, or told to stop.",
     "If that was not meant, submit it again. sacct's State says who cancelled a job."},
    {"gpu_fault", "A GPU or its driver failed.",
     "Submit it again, away from that node, and tell the site's administrators."},
    {"communication", "Its processes could not reach each other, or a server.",
     "Check the address and port, and that every rank makes the same collective calls. If it "
     "happens on some nodes only, exclude them and tell the site's administrators."},
    {"disk_full", "A disk or a quota was full.",
     "Free some space, or write somewhere larger. Check the quota on the number of files, and "
     "TMPDIR, too."},
    {"missing_software", "A command, module or library was missing.",
     "Load the module or activate the environment in the script itself, or install what is "
     "missing."},
    {"missing_file", "A file or folder was missing.",
     "Check the path: a relative one starts from the job's working folder, and one node's /tmp is "
     "not another's."},
    {"permission", "It was denied access.",
     "Check the owner and mode of the file and of the folders above it. A program needs chmod +x."},
    {"crash", "A program crashed.",
     "Run it under a debugger or a sanitizer, and check that it was built for these nodes and "
     "libraries."},
    {"program_error", "A program stopped with an error.",
     "Mend the program, its arguments or its input."},
});
static_assert(kCauses.size() == static_cast<size_t>(FailureCause::kProgramError) + 1);

}  // namespace

const CauseWords& words_of(FailureCause cause) {
  return kCauses[static_cast<size_t>(cause)];
}

std::optional<FailureCause> parse_cause(std::string_view name) {
  const auto* found = std::ranges::find(kCauses, name, &CauseWords::name);
  return found == kCauses.end() ? std::nullopt
                                : std::optional(static_cast<FailureCause>(found - kCauses.begin()));
}

}  // namespace jobfit::insight
