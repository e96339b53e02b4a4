#include "service/advise.h"

#include <algorithm>

#include "base/calendar.h"
#include "base/text.h"
#include "predict/explain.h"
#include "service/neighbours.h"

namespace jobfit::service {
namespace {

using predict::known;
using predict::Sizing;
using predict::Target;

/// The option that leaves the job `cpus` CPUs, if one option can.
std::optional<std::string> cpu_option(const script::Submission& submission, int64_t cpus) {
  if (submission.exclusive || submission.find("mincpus") != nullptr ||
      submission.find("tres-per-task") != nullptr) {
    return std::nullopt;
  }
  if (submission.tasks == 1) {
    return fmt::format("--cpus-per-task={}", cpus);
  }
  const bool by_count = submission.find("ntasks") != nullptr;
  if (submission.cpus_per_task > 1 || by_count == (submission.find("ntasks-per-node") != nullptr)) {
    return std::nullopt;
  }
  return fmt::format("--{}={}", by_count ? "ntasks" : "ntasks-per-node", cpus);
}

/// Memory is asked for in parts, and each part is rounded to a value that a person would type.
std::string memory_option(const script::Submission& submission, int64_t cpus, bool cpus_change,
                          Sizing& memory) {
  const bool shrinks_with_cpus =
      cpus_change && submission.memory_form == script::MemoryForm::kPerCpu;
  if (!memory.changes() && !shrinks_with_cpus) {
    return "";
  }
  const double parts = amount(script::memory_parts(submission, cpus));
  const double rounded = predict::round_up(Target::kMemory, memory.recommended / parts) * parts;
  memory.recommended =
      memory.recommended <= memory.requested ? std::min(rounded, memory.requested) : rounded;
  return memory.changes() || shrinks_with_cpus
             ? script::memory_flag(submission, to_bytes(memory.recommended), cpus)
             : "";
}

std::string time_option(const script::Submission& submission, Sizing& time) {
  // sbatch refuses a limit below --time-min.
  if (const auto* least = submission.find("time-min"); least != nullptr && time.changes()) {
    const auto parsed = parse_time_option(least->value.value_or(""));
    time.recommended = std::fmax(time.recommended, parsed.ok() ? amount(*parsed).value_or(0) : 0);
  }
  return time.changes() ? "--time=" + format_duration(to_seconds(time.recommended)) : "";
}

void write_options(const script::Submission& submission, JobAdvice& result) {
  predict::Advice& advice = result.advice;
  const Sizing& cpus = advice.of(Target::kCpus);
  const auto count = static_cast<int64_t>(known(cpus.recommended) ? cpus.recommended : 1);
  result.options = {memory_option(submission, count, cpus.changes(), advice.of(Target::kMemory)),
                    time_option(submission, advice.of(Target::kTime)),
                    cpus.changes() ? cpu_option(submission, count).value_or("") : ""};
}

/// Says which model advised, or why none did.
void note_model(const CurrentModel& current, JobAdvice& result) {
  const auto by = [&](predict::Method method) {
    return std::ranges::count(result.advice.sizings, method, &Sizing::method) > 0;
  };
  if (by(predict::Method::kModel)) {
    result.model_version = current.stored->version;
  }
  if (!current.fault.empty()) {
    result.warnings.push_back(current.fault +
                              ", so this advice is from the history rule; run jobfit train");
  } else if (!current.model && by(predict::Method::kRule)) {
    result.evidence.emplace_back(
        current.due ? "method: the history rule, as there is no model yet; jobfit train fits one"
                    : "method: the history rule, as the history so far gives no better model");
  } else if (current.model && current.due) {
    result.warnings.emplace_back(
        "many jobs have arrived since the model was fitted; run jobfit train");
  }
}

}  // namespace

std::vector<std::string> JobAdvice::sbatch_flags() const {
  std::vector<std::string> flags;
  std::ranges::copy_if(options, std::back_inserter(flags),
                       [](const auto& option) { return !option.empty(); });
  return flags;
}

double JobAdvice::combined(double Sizing::*chance) const {
  return 1 - (1 - advice.of(Target::kMemory).*chance) * (1 - advice.of(Target::kTime).*chance);
}

Result<Adviser> Adviser::open(store::Store& store, double risk) {
  Adviser adviser(store, risk);
  TRY_ASSIGN(adviser.current_, load_model(store));
  return adviser;
}

Result<JobAdvice> Adviser::advise(const script::Submission& submission) {
  JobAdvice result{
      .request = submission.request, .array_elements = submission.array_elements, .risk = risk_};
  StoredHistory history(store_);
  predict::Ask ask;
  predict::Neighbours neighbours;
  // A dump with no User column is most often the caller's own.
  for (const std::string& user : {submission.request.user, std::string()}) {
    Request request = submission.request;
    request.user = user;
    ask = predict::ask_of(request, Time(Seconds(kMaxSeconds)), submission.array_elements > 0);
    TRY_ASSIGN(neighbours, history.around(ask));
    if (const predict::Runs& own = neighbours.finished_in(Circle::kUser); !own.empty()) {
      // The history's clock may be ahead of this one.
      ask.at = std::max(amount(current_time()), own.front()->end + 1);
      break;
    }
  }
  ask.tasks = amount(submission.tasks);
  const bool has_history = !neighbours.finished_in(Circle::kUser).empty();
  predict::Outlook outlook = predict::foresee(ask, neighbours, current_.get());
  if (outlook.cut && !cpu_option(submission, static_cast<int64_t>(outlook.cut->cpus))) {
    outlook.cut.reset();
  }
  result.advice = predict::decide(outlook, risk_, current_.get());
  write_options(submission, result);
  result.oom = outlook.oom;
  result.timeout = outlook.to_limit ? 0 : outlook.timeout;
  result.other_failure = outlook.other_failure;
  result.runs_to_limit = outlook.to_limit;
  auto said = predict::explain(submission.request, outlook, result.advice, risk_);
  result.evidence = std::move(said.evidence);
  result.warnings = std::move(said.warnings);
  note_model(current_, result);
  if (!has_history) {
    result.warnings.push_back(fmt::format(
        "the store has no finished job of {}: run jobfit import, or name another user with --user",
        quote(submission.request.user)));
  } else if (ask.label(predict::Label::kUser) == 0 && !submission.request.user.empty()) {
    result.warnings.emplace_back(
        "the history does not say whose its jobs are, so they are taken to be yours");
  }
  if (!submission.nodes_fixed && submission.memory_form == script::MemoryForm::kPerNode &&
      result.advice.of(Target::kMemory).changes()) {
    result.warnings.emplace_back(
        "--mem is for each node and the job does not fix its nodes, so it is sized for all tasks "
        "on the fewest; --nodes or --mem-per-cpu would fit closer");
  }
  return result;
}

Result<JobAdvice> Adviser::advise_again(const Job& job) {
  script::Submission submission{.request = as_submitted(job)};
  submission.request.nodes = job.request.nodes.value_or(1);
  submission.array_elements = array_of(job.id).empty() ? 0 : 1;
  // Accounting does not say how the CPUs were split into tasks.
  submission.tasks =
      job.usage.memory_source == Source::kLargestTask ? job.request.cpus.value_or(2) : 1;
  return advise(submission);
}

}  // namespace jobfit::service
