#include "service/advise.h"

#include <algorithm>

#include "base/calendar.h"
#include "base/text.h"
#include "job/task.h"
#include "predict/explain.h"
#include "script/gpu_options.h"
#include "script/names.h"
#include "service/advice_notes.h"
#include "service/gpu_advice.h"
#include "service/neighbours.h"
#include "service/options.h"
#include "service/pod_advice.h"
#include "service/site.h"
#include "service/site_defaults.h"
#include "service/tasks.h"
#include "store/texts.h"
#include "store/traffic.h"

namespace jobfit::service {
namespace {

using predict::Sizing;
using predict::Target;

/// A site file that was named must be sound. Stored limits that are not cost only a warning.
Result<std::optional<Site>> site_for(Adviser& adviser, const Settings& settings,
                                     const script::Submission& submission, JobAdvice& result) {
  if (submission.find("clusters") != nullptr) {
    return std::nullopt;
  }
  auto site = adviser.site_of(submission.request.user);
  if (!site.ok() && settings.site.empty()) {
    add_aside(site.error().within("the site's limits are not checked").message, result);
    return std::nullopt;
  }
  return site;
}

/// What the stored script and submit line ask for. Slurm records the line without its quotes, so
/// it may not parse, and then the script alone speaks.
std::optional<script::Submission> as_written(const store::JobTexts& texts) {
  const auto words = split_words(texts.submit_line);
  const std::vector<std::string> arguments(words.begin() + (words.empty() ? 0 : 1), words.end());
  const auto command_line = script::parse_command_line(arguments);
  const auto components = script::resolve(command_line.ok() ? *command_line : script::CommandLine(),
                                          texts.script.value_or("#!/bin/sh\n"),
                                          [](const char*) { return std::optional<std::string>(); });
  return components.ok() && components->size() == 1 ? std::optional(components->front())
                                                    : std::nullopt;
}

struct Past {
  predict::Ask ask;
  predict::Neighbours neighbours;
  /// Some finished job is, or is taken to be, the user's.
  bool has_own = false;
};

Result<Past> look_back(StoredHistory& history, const script::Submission& submission) {
  const auto past_of = [&](const std::string& user) -> Result<Past> {
    Request request = submission.request;
    request.user = user;
    Past past{predict::ask_of(request, Time(Seconds(kMaxSeconds)), submission.array_elements > 0)};
    TRY_ASSIGN(past.neighbours, history.around(past.ask));
    if (const predict::Runs& own = past.neighbours.finished_in(Circle::kUser); !own.empty()) {
      past.has_own = true;
      // The history's clock may be ahead of this one.
      past.ask.at = std::max(amount(current_time()), own.front()->end + 1);
    }
    past.ask.tasks = amount(submission.tasks);
    return past;
  };
  TRY_ASSIGN(Past named, past_of(submission.request.user));
  if (named.has_own) {
    return named;
  }
  // A dump with no User column is most often the caller's own. Failing that, others' runs of the
  // job's programs may still speak.
  TRY_ASSIGN(Past unowned, past_of(""));
  return std::move(unowned.has_own ? unowned : named);
}

void add_cautions(const script::Submission& submission, const Past& past,
                  const predict::Outlook& outlook, bool may_fill_store, JobAdvice& result) {
  for (const std::string& option : submission.unknown_options) {
    add_aside(fmt::format("{} is not an option of sbatch's own, and is taken to be a plugin's",
                          printable(option)),
              result);
  }
  if (!past.has_own && !outlook.of(Target::kTime).law && !outlook.of(Target::kMemory).law) {
    add_aside(fmt::format("the store has no finished job of {}{}", quote(submission.request.user),
                          may_fill_store ? ": run jobfit sync or jobfit import" : " yet"),
              result);
  } else if (past.has_own && past.ask.label(predict::Label::kUser) == 0 &&
             !submission.request.user.empty()) {
    result.warnings.emplace_back(
        "the history does not say whose its jobs are, so they are taken to be yours");
  }
  if (!submission.nodes_fixed && submission.memory_form == script::MemoryForm::kPerNode &&
      result.advice.of(Target::kMemory).changes()) {
    result.warnings.emplace_back(
        "--mem is for each node and the job does not fix its nodes, so it is sized for all tasks "
        "on the fewest; --nodes or --mem-per-cpu would fit closer");
  }
}

}  // namespace

Result<Adviser> Adviser::open(store::Store& store, const Settings& settings,
                              std::optional<Audience> audience) {
  Adviser adviser(store, settings);
  adviser.audience_ = std::move(audience);
  TRY_ASSIGN(adviser.current_, load_model(store));
  return adviser;
}

Result<std::optional<Site>> Adviser::site_of(const std::string& user) {
  if (site_user_ != user) {
    TRY_ASSIGN(site_, load_site(store_, settings_, user));
    site_user_ = user;
  }
  return site_;
}

Result<JobAdvice> Adviser::advise(script::Submission submission) {
  const double risk = settings_.risk;
  if (is_pod(submission.request)) {
    TRY_ASSIGN(auto containers, advise_workload({store_, audience_, current_, risk},
                                                workload_of(submission.request)));
    return std::move(containers.front().job);
  }
  JobAdvice result;
  TRY_ASSIGN(const auto site, site_for(*this, settings_, submission, result));
  if (site) {
    add_site_defaults(*site, submission);
  }
  result.request = submission.request;
  result.array_elements = submission.array_elements;
  result.risk = risk;
  StoredHistory history(store_, {.audience = audience_}, site ? &*site : nullptr);
  TRY_ASSIGN(const Past past, look_back(history, submission));
  predict::Outlook outlook =
      predict::foresee(past.ask, past.neighbours, current_.get(), submission.elements);
  if (outlook.cut && !cpu_option(submission, static_cast<int64_t>(outlook.cut->cpus))) {
    outlook.cut.reset();
  }
  predict::Outlook uncut = outlook;
  uncut.cut.reset();
  result.advice = predict::decide(outlook, risk, current_.get());
  result.in_place.advice =
      outlook.cut ? predict::decide(uncut, risk, current_.get()) : result.advice;
  round_for_asking(submission, result.advice);
  round_for_asking(submission, result.in_place.advice);
  const predict::Advice with_cut = result.advice;
  result.oom = outlook.oom;
  result.timeout = outlook.to_limit ? 0 : outlook.timeout;
  result.other_failure = outlook.other_failure;
  result.runs_to_limit = outlook.to_limit;
  auto said = predict::explain(submission.request, outlook, result.advice, risk);
  result.evidence = std::move(said.evidence);
  result.warnings.insert(result.warnings.end(), said.warnings.begin(), said.warnings.end());
  const Site* limits = site && !site->partitions.empty() ? &*site : nullptr;
  Traffic traffic;
  if (limits != nullptr) {
    TRY_ASSIGN(traffic,
               store::recent_traffic(store_.database(), submission.request.user, current_time()));
  }
  std::optional<GpuVariant> variant;
  if (submission.request.gpus > 0) {
    variant = advise_gpus(
        {submission, outlook, {limits, past.neighbours}, traffic, risk, current_.get()}, result);
  }
  const Foreseen written{submission, outlook};
  const Foreseen advised = variant ? Foreseen{variant->submission, variant->outlook} : written;
  if (limits != nullptr) {
    fit_to_site(*limits, traffic, written, advised, result);
    for (const std::string& gap : site->gaps) {
      result.evidence.push_back("limits: " + printable(gap));
    }
  }
  // Fewer tasks would be another job. The fit to the site may have taken the cut back.
  if (outlook.cut && outlook.cut->by_timelines && !submission.fixes_threads &&
      submission.tasks == 1 && result.advice.of(Target::kCpus).changes()) {
    result.in_place.advice = with_cut;
  }
  std::ranges::copy(hold_to_script(submission, result), std::back_inserter(result.warnings));
  write_options(advised.submission, result);
  write_options(submission, result.in_place);
  if (!result.placement.empty() &&
      result.flags.size() > result.placement.size() + result.gpu_flags.size() &&
      std::ranges::none_of(result.advice.sizings, &Sizing::changes)) {
    result.evidence.emplace_back(
        "placement: the flags spell out the defaults that the job has now, as they may differ "
        "there");
  }
  if (submission.array_elements > 0) {
    result.expected_kills =
        amount(submission.array_elements) * predict::mean_element_risk(outlook, result.advice);
  }
  note_model(current_, result);
  add_cautions(submission, past, outlook, !audience_, result);
  return result;
}

Result<JobAdvice> Adviser::advise_again(const Job& job, int64_t row) {
  if (is_engine(job.cluster)) {
    return advise_task(store_, job, settings_.risk);
  }
  TRY_ASSIGN(script::Submission submission, stored_submission(store_, job, row));
  return advise(std::move(submission));
}

Result<script::Submission> stored_submission(store::Store& store, const Job& job, int64_t row) {
  TRY_ASSIGN(const store::JobTexts texts, store::texts_of(store.database(), row));
  return written_submission(job, as_written(texts));
}

script::Submission written_submission(const Job& job,
                                      const std::optional<script::Submission>& written) {
  script::Submission submission = submission_of(job);
  if (written) {
    // sbatch refuses a second form of memory beside the script's own.
    submission.memory_form = written->memory_form;
    std::ranges::copy_if(
        written->options, std::back_inserter(submission.options), [](const script::Option& option) {
          return script::listed("signal time-min cpus-per-gpu ntasks ntasks-per-node",
                                option.name) ||
                 std::ranges::count(script::kGpuOptions, option.name) > 0;
        });
    submission.fixes_gpus = written->fixes_gpus;
    submission.tasks = written->tasks;
    submission.cpus_per_task = written->cpus_per_task;
  }
  // With no script, the commonest option stands for the job's own.
  if (const Request& request = submission.request;
      request.gpus > 0 && *request.gpus % *request.nodes == 0 &&
      std::ranges::none_of(script::kGpuOptions,
                           [&](auto name) { return submission.find(name) != nullptr; })) {
    submission.options.push_back(
        {.name = "gres", .value = fmt::format("gpu:{}", *request.gpus / *request.nodes)});
  }
  return submission;
}

script::Submission submission_of(const Job& job) {
  script::Submission submission{.request = as_submitted(job)};
  submission.request.nodes = job.request.nodes.value_or(1);
  submission.array_elements = array_of(job.id).empty() ? 0 : 1;
  // Accounting does not say how the CPUs were split into tasks.
  submission.tasks =
      job.usage.memory_source == Source::kLargestTask ? job.request.cpus.value_or(2) : 1;
  // These stand for the options that the job must have had.
  for (const char* name : {"mem", "time", "cpus-per-task"}) {
    submission.options.push_back({.name = name});
  }
  return submission;
}

}  // namespace jobfit::service
