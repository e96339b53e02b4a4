#include <algorithm>

#include "script/submission.h"
#include "script/totals.h"
#include "script/values.h"

namespace jobfit::script {
namespace {

std::string_view option_for(MemoryForm form) {
  switch (form) {
    case MemoryForm::kPerCpu:
      return "mem-per-cpu";
    case MemoryForm::kPerGpu:
      return "mem-per-gpu";
    case MemoryForm::kPerNode:
      break;
  }
  return "mem";
}

}  // namespace

Status add_memory(Submission& submission) {
  for (const MemoryForm form : {MemoryForm::kPerNode, MemoryForm::kPerCpu, MemoryForm::kPerGpu}) {
    const Option* option = submission.find(option_for(form));
    if (option == nullptr) {
      continue;
    }
    if (form == MemoryForm::kPerGpu && submission.request.gpus == 0) {
      return fail("{} is given, but the job asks for no GPU", describe(*option));
    }
    submission.memory_form = form;
    const int64_t each = parse_memory_option(*option->value)->count();
    const int64_t parts = memory_parts(submission, *submission.request.cpus);
    if (each > kMaxBytes / parts) {
      return fail("{} comes to more memory than any cluster has", describe(*option));
    }
    submission.whole_node_memory = each == 0 && form != MemoryForm::kPerGpu;
    submission.request.memory = each > 0 ? std::optional(Bytes(each * parts)) : std::nullopt;
  }
  return {};
}

int64_t memory_parts(const Submission& submission, int64_t cpus) {
  const Request& request = submission.request;
  int64_t parts = cpus;
  if (submission.memory_form != MemoryForm::kPerCpu) {
    const bool per_node = submission.memory_form == MemoryForm::kPerNode;
    parts = (per_node ? request.nodes : request.gpus).value_or(1);
  }
  return std::max<int64_t>(parts, 1);
}

std::string memory_flag(const Submission& submission, Bytes total, int64_t cpus) {
  const int64_t parts = memory_parts(submission, cpus);
  // 0 would ask for the whole node.
  const Bytes each(std::max<int64_t>((total.count() + parts - 1) / parts, 1));
  return fmt::format("--{}={}", option_for(submission.memory_form), format_memory_option(each));
}

}  // namespace jobfit::script
