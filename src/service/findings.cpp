#include "service/findings.h"

#include <algorithm>

#include "base/text.h"
#include "insight/examination.h"
#include "job/gpu_types.h"
#include "script/gpu_options.h"
#include "script/names.h"
#include "script/tools.h"
#include "service/advise.h"
#include "service/job_series.h"
#include "service/options.h"
#include "store/texts.h"

namespace jobfit::service {
namespace {

using insight::Dossier;
using predict::Target;

std::vector<std::pair<std::string, double>> thread_settings(const Job& job) {
  std::vector<std::pair<std::string, double>> found;
  for (const auto& [name, value] : parse_traits(job.request.traits).figures) {
    const size_t space = name.rfind(' ');
    const std::string option = name.substr(space + 1);
    const script::Tool* tool = script::find_tool(std::string_view(name).substr(0, space));
    if (value && ((tool != nullptr && script::listed(tool->threads, option)) ||
                  script::names_threads(script::setting_name(option)))) {
      found.emplace_back(name, *value);
    }
  }
  return found;
}

bool stays_on_first_node(const Job& job, const store::JobTexts& texts) {
  const Traits traits = parse_traits(job.request.traits);
  const std::string text = texts.script.value_or("") + texts.submit_line;
  const auto is_named = [&](std::string_view word) { return text.find(word) != std::string::npos; };
  const auto is_imported = [&](std::string_view name) {
    return traits.marks.contains(fmt::format("import {}", name));
  };
  const auto is_local = [&](const std::string& program) {
    const script::Tool* tool = script::find_tool(program);
    return tool != nullptr ? tool->is(script::Tool::kLocal)
                           : program.starts_with("python ") && traits.code != 0;
  };
  return (texts.script || is_named("--wrap")) && !traits.programs.empty() &&
         std::ranges::all_of(traits.programs, is_local) &&
         std::ranges::none_of(split_words("srun mpirun mpiexec torchrun ssh parallel NODELIST"),
                              is_named) &&
         std::ranges::none_of(split_words("dask deepspeed horovod mpi4py pyspark ray vllm"),
                              is_imported);
}

/// No CPUs, or no memory, is as many or as much as it has.
std::vector<std::string> options_for(const script::Submission& submission, int64_t cpus,
                                     std::optional<Bytes> memory) {
  Plan plan;
  const auto set = [&](Target target, std::optional<double> now, std::optional<double> wanted) {
    predict::Sizing& sizing = plan.advice.of(target);
    sizing.requested = now.value_or(predict::kUnknown);
    sizing.recommended = wanted.value_or(sizing.requested);
  };
  const bool can_cut = cpus > 0 && submission.request.nodes == 1 && cpu_option(submission, cpus);
  if (cpus > 0 && !can_cut) {
    return {};
  }
  set(Target::kCpus, amount(submission.request.cpus),
      can_cut ? std::optional(amount(cpus)) : std::nullopt);
  set(Target::kMemory, amount(submission.request.memory), amount(memory));
  round_for_asking(submission, plan.advice);
  write_options(submission, plan);
  return plan.flags;
}

Dossier dossier_of(const Job& job, script::Submission submission) {
  return {
      .job = job,
      .thread_settings = thread_settings(job),
      .options = [submission = std::move(submission)](int64_t cpus, std::optional<Bytes> memory) {
        return options_for(submission, cpus, memory);
      }};
}

/// By this run alone: the smallest type that holds its peak, and on which it would cost less.
std::optional<std::string> smallest_gpu(const Job& job, const Site& site,
                                        const std::vector<NodeShape>& shapes) {
  const double need = 1.15 * amount(peak_on_one_gpu(job)).value_or(NAN);
  const double busy =
      std::fmin(amount(job.usage.gpu_time).value_or(NAN) / amount(job.elapsed).value_or(NAN), 1);
  const predict::GpuKind held = predict::gpu_kind(job.request.gpu_model);
  std::optional<std::string> best;
  for (const NodeShape& shape : shapes) {
    for (const auto& [type, count] : shape.gpus) {
      const auto size = site.gpu_size(type);
      const predict::GpuKind kind = predict::gpu_kind(type);
      const bool pays =
          !kind.is_slice ||
          (job.request.gpus == 1 &&
           kind.share * predict::run_slowdown(busy, predict::kernel_slowdown(held, kind)) <
               0.8 * held.share);
      if (size && amount(usable_gpu_memory(*size)) >= need && pays &&
          (!best || size < site.gpu_size(*best))) {
        best = type;
      }
    }
  }
  return best;
}

void add_advice(const JobAdvice& advice, const script::Submission& submission,
                const std::optional<Site>& site, Dossier& dossier) {
  const auto advised = [&](Target target) {
    const predict::Sizing& sizing = advice.in_place.advice.of(target);
    return sizing.method != predict::Method::kNone ? std::optional(sizing.recommended)
                                                   : std::nullopt;
  };
  if (const auto memory = advised(Target::kMemory)) {
    dossier.advised_memory = to_bytes(*memory);
  }
  if (const auto time = advised(Target::kTime)) {
    dossier.advised_time = to_seconds(*time);
  }
  if (const Partition* partition =
          site ? site->find_partition(dossier.job.request.partition) : nullptr) {
    dossier.shapes = partition->nodes;
  }
  if (site && advice.gpu) {
    const auto type = advice.advice.gpu_memory.method != predict::Method::kNone
                          ? advice.gpu->type
                          : smallest_gpu(dossier.job, *site, dossier.shapes);
    dossier.smaller_gpu = type ? site->gpu_size(*type) : std::nullopt;
    dossier.smaller_gpu_flags =
        script::gpu_flags(submission, submission.request.gpus.value_or(1), type.value_or(""))
            .value_or(std::vector<std::string>());
  }
}

/// Series join a job's record only when it has ended.
void add_gpu_usage_so_far(Dossier& dossier) {
  Job& job = dossier.job;
  std::vector<insight::GpuTotals> gpus;
  for (const insight::NodeFacts& node : dossier.nodes) {
    std::ranges::transform(node.gpus, std::back_inserter(gpus), &insight::GpuFacts::totals);
    job.elapsed =
        std::max(job.elapsed.value_or(Seconds()), floor<Seconds>(node.until) - *job.start);
  }
  Usage usage = job.usage;
  insight::add_gpu_usage(job, gpus, std::ssize(dossier.nodes) >= job.request.nodes, usage);
  job.usage = usage;
}

std::vector<insight::Finding> findings_in(const Dossier& dossier, const Settings& settings) {
  auto findings =
      insight::examine(dossier, insight::thresholds_with(settings.thresholds), settings.prices);
  std::erase_if(findings, [&](const insight::Finding& finding) {
    return std::ranges::count(settings.ignored_findings, finding.id) > 0;
  });
  return findings;
}

constexpr auto kLossKeys = std::to_array<std::pair<const char*, double insight::Loss::*>>({
    {"cpu_s", &insight::Loss::cpu},
    {"memory_byte_s", &insight::Loss::memory_bytes},
    {"gpu_s", &insight::Loss::gpu},
    {"node_s", &insight::Loss::nodes},
    {"time_limit_s", &insight::Loss::time_limit},
});

}  // namespace

Result<Examiner> Examiner::open(store::Store& store, const Settings& settings,
                                std::optional<Audience> audience) {
  Examiner examiner(store, settings);
  TRY_ASSIGN(Adviser adviser, Adviser::open(store, settings, std::move(audience)));
  examiner.adviser_ = std::make_shared<Adviser>(std::move(adviser));
  return examiner;
}

Result<std::vector<insight::Finding>> Examiner::examine(const store::StoredJob& attempt,
                                                        std::vector<insight::GpuMark>* marks) {
  const Job& job = attempt.job;
  if (!job.start) {
    return std::vector<insight::Finding>();
  }
  TRY_ASSIGN(script::Submission submission, stored_submission(store_, job, attempt.row));
  TRY_ASSIGN(const JobAdvice advice, adviser_->advise(submission));
  Dossier dossier = dossier_of(job, submission);
  if (job.request.nodes > 1) {
    TRY_ASSIGN(const store::JobTexts texts, store::texts_of(store_.database(), attempt.row));
    dossier.stays_on_first_node = stays_on_first_node(job, texts);
  }
  const auto site = adviser_->site_of(job.request.user);
  add_advice(advice, submission, site.ok() ? *site : std::nullopt, dossier);
  const insight::Thresholds thresholds = insight::thresholds_with(settings_.thresholds);
  TRY_ASSIGN(const NodeStreams nodes, streams_of(store_, attempt));
  for (const auto& [node, stored] : nodes) {
    TRY_ASSIGN(const auto streams, read_node(store_, stored));
    // Commands that were measured side by side give no one timeline of the node.
    if (const auto views = insight::views_of(streams); views.size() == 1) {
      dossier.nodes.push_back(insight::facts_of(node, views.front(), thresholds));
    }
  }
  auto findings = findings_in(dossier, settings_);
  if (marks != nullptr && job.request.gpus > 0) {
    add_gpu_usage_so_far(dossier);
    add_advice(advice, submission, site.ok() ? *site : std::nullopt, dossier);
    *marks = insight::gpu_marks(dossier, thresholds);
    std::erase_if(*marks, [&](const insight::GpuMark& mark) {
      return std::ranges::count(settings_.ignored_findings, mark.finding) > 0;
    });
  }
  return findings;
}

std::vector<insight::Finding> findings_of_record(const Job& job, const Settings& settings) {
  return findings_in(dossier_of(job, submission_of(job)), settings);
}

std::vector<std::string> sbatch_flags_among(std::span<const std::string> changes) {
  return changes.empty() || !changes.front().starts_with('-')
             ? std::vector<std::string>()
             : std::vector(changes.begin(), changes.end());
}

std::vector<std::string> settings_among(std::span<const std::string> changes) {
  return sbatch_flags_among(changes).empty() ? std::vector(changes.begin(), changes.end())
                                             : std::vector<std::string>();
}

std::vector<std::string> changes_in(const Json& entry) {
  const std::vector<std::string> flags = texts_at(entry, "sbatch_flags");
  return flags.empty() ? texts_at(entry, "settings") : flags;
}

Json finding_json(const insight::Finding& finding, const insight::Prices& prices) {
  Json lost;
  for (const auto& [key, field] : kLossKeys) {
    lost[key] = whole(finding.loss.*field);
  }
  return {{"id", finding.id},
          {"title", finding.title},
          {"evidence", finding.evidence},
          {"fix", finding.fix},
          {"sbatch_flags", sbatch_flags_among(finding.sbatch_flags)},
          {"settings", settings_among(finding.sbatch_flags)},
          {"lost", std::move(lost)},
          {"cost", figure(finding.loss.cost(prices))},
          {"since", figure(finding.since)},
          {"expected_kill", figure(finding.kill_at)}};
}

insight::Finding finding_in(const Json& entry) {
  const auto text = [&](const char* key) { return printable(text_at(entry, key)); };
  const auto time = [&](const char* key) {
    const auto seconds = number_at(entry, key);
    return seconds ? std::optional(Time(to_seconds(*seconds))) : std::nullopt;
  };
  insight::Finding finding{text("id"),    text("title"),        text("evidence"),
                           text("fix"),   changes_in(entry),    {},
                           time("since"), time("expected_kill")};
  std::ranges::transform(finding.sbatch_flags, finding.sbatch_flags.begin(), printable);
  for (const auto& [key, field] : kLossKeys) {
    finding.loss.*field = number_at(member(entry, "lost"), key).value_or(0);
  }
  return finding;
}

Result<net::Response> findings_route(const Call& call) {
  TRY_ASSIGN(const auto snapshot, call.store.snapshot());
  TRY_ASSIGN(const store::StoredJob attempt, find_attempt(call));
  TRY_ASSIGN(Examiner examiner, Examiner::open(call.store, call.settings, call.caller.audience()));
  TRY_ASSIGN(const auto findings, examiner.examine(attempt));
  Json list = Json::array();
  for (const insight::Finding& finding : findings) {
    list.push_back(finding_json(finding, call.settings.prices));
  }
  return json_response(finish({{"id", attempt.job.id},
                               {"state", text(name_of(attempt.job.state))},
                               {"findings", std::move(list)}}));
}

}  // namespace jobfit::service
