#include "cli/tune_setup.h"

#include <algorithm>
#include <filesystem>

#include "base/process.h"
#include "base/text.h"
#include "campaign/driver.h"
#include "campaign/edits.h"
#include "campaign/fields.h"
#include "campaign/local_site.h"
#include "service/site.h"
#include "slurm/site.h"

namespace jobfit::cli {
namespace {

namespace fs = std::filesystem;
using namespace campaign;

constexpr size_t kLargestSpec = 256 * kMiB;

Status find_folders(const Invocation& call, const std::string& spec, Campaign& campaign) {
  std::error_code error;
  const fs::path path = fs::absolute(spec, error);
  campaign.work_folder = fs::weakly_canonical(path.parent_path(), error);
  const fs::path given =
      call.arguments.value("state").value_or(fs::path(path).replace_extension(".campaign"));
  const fs::path folder = fs::weakly_canonical(fs::absolute(given, error), error);
  campaign.folder = folder.has_filename() ? folder : folder.parent_path();
  // Slurm takes a path with a backslash to have no patterns in it.
  if (error || campaign.folder != printable(campaign.folder) ||
      campaign.folder.find('\\') != std::string::npos) {
    return fail("{} cannot be the campaign's folder{}; name another with --state",
                quote(given.string()), error ? ": " + error.message() : "");
  }
  return {};
}

/// Returns the patterns that it had to look for.
Result<Events> read_spec(const Invocation& call, const std::string& path, const std::string& text,
                         Campaign& campaign) {
  Events found;
  std::map<std::string, Texts> globs = campaign.progress.globs;
  std::set<std::string> fresh;
  const auto glob = [&](const std::string& pattern) -> Result<Texts> {
    if ((!globs.contains(pattern) || call.arguments.has("rescan")) &&
        fresh.insert(pattern).second) {
      TRY_ASSIGN(const Texts files, files_matching(campaign.work_folder, pattern));
      Texts all;
      std::ranges::set_union(globs[pattern], files, std::back_inserter(all));
      found.emplace_back(Globbed{pattern, globs[pattern] = all});
    }
    return globs[pattern];
  };
  TRY_ASSIGN(campaign.spec, parse_spec(path, text, glob).within(printable(path)));
  return found;
}

/// --local holds for as long as a job is out, and for steps that submit nothing.
Status choose_place(const Invocation& call, Purpose purpose, Campaign& campaign) {
  const std::vector<campaign::Batch>& batches = campaign.progress.batches;
  const auto open = std::ranges::find_if(batches, &campaign::Batch::is_open);
  campaign.is_local = call.arguments.has("local");
  if (open == batches.end()) {
    const bool may_change = purpose == Purpose::kRun && !find_in_path("sbatch").empty();
    campaign.is_local =
        campaign.is_local || (!batches.empty() && batches.back().plan.is_local && !may_change);
  } else if (!open->plan.is_local && campaign.is_local) {
    return misuse("some of the campaign's jobs are in Slurm: go on without --local");
  } else if (open->plan.is_local && purpose == Purpose::kRun && !open->id.empty() &&
             open->id != host_name()) {
    return fail("some of the campaign's jobs are on {}: go on there", quote(open->id));
  } else {
    campaign.is_local = open->plan.is_local;
  }
  if (!campaign.is_local && (call.arguments.has("cpus") || call.arguments.has("memory"))) {
    return misuse("--cpus and --memory are for --local; a class's size is set with --set");
  }
  if (!campaign.is_local && purpose == Purpose::kRun && find_in_path("sbatch").empty()) {
    return fail("sbatch is not in PATH; --local runs the jobs on this machine");
  }
  return {};
}

Result<std::optional<int64_t>> amount_flag(const Invocation& call, Resource resource) {
  const auto given = call.arguments.value(name_of(resource));
  const auto value = given ? parse_amount(resource, *given) : Result<int64_t>(0);
  if (!value.ok()) {
    return misuse("--{}: {}", name_of(resource), value.error().message);
  }
  return given ? std::optional(*value) : std::nullopt;
}

Result<std::optional<Site>> find_site(const Invocation& call, Campaign& campaign) {
  if (campaign.is_local) {
    TRY_ASSIGN(const auto cpus, amount_flag(call, Resource::kCpus));
    TRY_ASSIGN(const auto memory, amount_flag(call, Resource::kMemory));
    const Site machine = local_site(cpus, memory);
    std::ranges::for_each(campaign.spec.classes,
                          [&](Class& kind) { fit_to_machine(machine, kind); });
    return machine;
  }
  if (call.settings.site.empty() && !find_in_path("scontrol").empty()) {
    const slurm::Client client(call.settings.slurm_timeout);
    Texts warnings;
    TRY_ASSIGN(const slurm::Config config, slurm::read_config(client));
    TRY_ASSIGN(Site site, slurm::read_site(client, config, current_user(), warnings)
                              .within("the limits cannot be read, and no --site gives them"));
    return site;
  }
  TRY_ASSIGN(store::Store store,
             service::open_store(call.settings, store::Store::IfAbsent::kPretend));
  return service::load_site(store, call.settings, current_user());
}

Result<Fixed> fixed_in(const std::string& given, const Spec& spec) {
  const size_t equals = given.rfind('=');
  const size_t dot = given.rfind('.', equals);
  const auto resource = equals == std::string::npos || dot == std::string::npos
                            ? std::nullopt
                            : parse_resource(given.substr(dot + 1, equals - dot - 1));
  if (!resource) {
    return misuse("--set: {} is not CLASS.RESOURCE=VALUE, with memory, time, cpus or gpus",
                  quote(given));
  }
  Fixed fixed{given.substr(0, dot), *resource};
  if (std::ranges::count(spec.classes, fixed.kind, &Class::name) == 0) {
    return misuse("--set: there is no class {}", quote(fixed.kind));
  }
  if (const std::string text = given.substr(equals + 1); text != "auto") {
    const auto value = parse_amount(*resource, text);
    if (!value.ok()) {
      return misuse("--set: {}", value.error().message);
    }
    fixed.value = *value;
  }
  return fixed;
}

/// A class that could never start is better told of before any other has.
Status check_classes(const Campaign& campaign, const std::string& path) {
  for (size_t place = 0; place < campaign.sizers.size(); ++place) {
    const Class& kind = campaign.spec.classes[place];
    const bool has_more = std::ranges::any_of(campaign.members[place], [&](size_t task) {
      return campaign.standings[task] <= Standing::kReady;
    });
    const std::string misfit = allowance_for(campaign.site ? &*campaign.site : nullptr, kind,
                                             campaign.sizers[place].guess())
                                   .misfit;
    if (has_more && !misfit.empty()) {
      return fail_at(kind.line, "the class {} cannot run: {}", quote(kind.name), misfit)
          .within(printable(path));
    }
  }
  return {};
}

/// What has ended since the last run counts, though only a run writes it down.
Status look_in(const Invocation& call, OpenCampaign& open) {
  if (open.campaign.progress.open_attempts().empty()) {
    return {};
  }
  const auto sight = open.backend->look();
  if (!sight.ok()) {
    call.console.warn(sight.error().within("this is as of the last run").message);
    return {};
  }
  open.campaign.running = sight->running;
  open.reasons = sight->reasons;
  return open.record(events_in(*sight, open.campaign.progress));
}

Status follow_edits(const Invocation& call, Purpose purpose, OpenCampaign& open) {
  Campaign& campaign = open.campaign;
  auto events = forget_dropped(campaign, call.arguments.has("forget"));
  if (!events.ok() && purpose != Purpose::kRead) {
    return events.error();
  }
  if (!events.ok()) {
    call.console.warn(events.error().message);
    events = Events();
  }
  const std::vector<size_t> stale = stale_tasks(campaign);
  if (!stale.empty()) {
    call.console.note(fmt::format("{} will run again, since more has to come first, such as {}.",
                                  count_of(std::ssize(stale), "completed job"),
                                  quote(campaign.spec.tasks[stale.front()].name)));
  }
  for (size_t task = 0; task < campaign.standings.size(); ++task) {
    if (std::ranges::binary_search(stale, task) ||
        (campaign.standings[task] == Standing::kFailed && call.arguments.has("retry-failed"))) {
      events->emplace_back(Reopened{campaign.spec.tasks[task].name});
    }
  }
  TRY(open.record(*events));
  campaign.review();
  return {};
}

}  // namespace

Status OpenCampaign::record(const Events& events) {
  if (journal) {
    return journal->record(events, campaign.progress);
  }
  for (const Event& event : events) {
    TRY(campaign.progress.apply(event));
  }
  return {};
}

Status open_campaign(const Invocation& call, const std::string& spec, Purpose purpose,
                     OpenCampaign& open) {
  Campaign& campaign = open.campaign;
  campaign.risk = call.settings.risk;
  TRY_ASSIGN(const std::string text, read_file(spec, kLargestSpec));
  TRY(find_folders(call, spec, campaign));
  // All is checked before the folder is made, and read again once no other run can change it.
  for (const bool is_locked : {false, true}) {
    if (is_locked) {
      TRY_ASSIGN(open.journal, Journal::open(campaign.folder));
    }
    TRY_ASSIGN(campaign.progress, read_progress(campaign.folder));
    TRY_ASSIGN(Events events, read_spec(call, spec, text, campaign));
    TRY(check_place(campaign, fs::path(spec).filename(), call.arguments.has("state"), events));
    TRY(choose_place(call, purpose, campaign));
    if (!is_locked || campaign.is_local) {
      auto site = find_site(call, campaign);
      if (!site.ok() &&
          (purpose == Purpose::kRun || site.error().wrong_usage || !call.settings.site.empty())) {
        return site.error();
      }
      campaign.site = site.ok() ? *site : std::nullopt;
    }
    for (const std::string& given : call.arguments.list("set")) {
      TRY_ASSIGN(events.emplace_back(), fixed_in(given, campaign.spec));
    }
    open.backend = campaign.is_local ? local_backend(campaign)
                                     : slurm_backend(campaign, call.settings.slurm_timeout);
    TRY(open.record(events));
    TRY(is_locked || purpose == Purpose::kRead ? look_in(call, open) : Status());
    campaign.review();
    TRY(purpose != Purpose::kRead || call.arguments.has("dry-run") ? check_classes(campaign, spec)
                                                                   : Status());
    if (purpose == Purpose::kRead) {
      break;
    }
  }
  TRY(follow_edits(call, purpose, open));
  if (const auto& unsized = campaign.unsized_inputs; !unsized.empty()) {
    call.console.warn(fmt::format("{} missing or too large to size, such as {}",
                                  count_of(std::ssize(unsized), "input"), quote(*unsized.begin())));
  }
  return {};
}

}  // namespace jobfit::cli
