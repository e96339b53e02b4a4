#include <algorithm>
#include <filesystem>

#include "base/text.h"
#include "campaign/agenda.h"
#include "campaign/driver.h"
#include "campaign/forecast.h"
#include "cli/shared_flags.h"
#include "cli/tune_document.h"
#include "cli/tune_setup.h"
#include "cli/tune_text.h"

namespace jobfit::cli {
namespace {

using namespace campaign;
using service::Json;

enum class Step : uint8_t { kRun, kPilot, kSize, kNodes, kStatus, kEvents };
constexpr std::array<std::string_view, 6> kSteps = {"run",   "pilot",  "size",
                                                    "nodes", "status", "events"};
constexpr size_t kUsualPause = 30;

// NOLINTNEXTLINE(cppcoreguidelines-avoid-non-const-global-variables): for a handler
volatile std::sig_atomic_t stopped = 0;

struct Wish {
  Step step = Step::kRun;
  std::string spec;
  std::optional<Seconds> deadline;
  Seconds longest_pause{0};
};

Result<Wish> read_wish(const Arguments& arguments) {
  std::vector<std::string> words = arguments.operands;
  const auto is_step = [](const std::string& word) { return std::ranges::count(kSteps, word) > 0; };
  if (is_step(words.back())) {
    std::ranges::reverse(words);
  }
  if (words.size() > 2 || is_step(words.back()) || (words.size() == 2 && !is_step(words.front()))) {
    return misuse(
        "say jobfit tune [STEP] SPEC, where a step is pilot, size, nodes, run, status or events");
  }
  Wish wish{.spec = words.back()};
  wish.step = words.size() == 1
                  ? Step::kRun
                  : static_cast<Step>(std::ranges::find(kSteps, words.front()) - kSteps.begin());
  if (const auto given = arguments.value("deadline")) {
    const auto span = parse_duration(*given);
    wish.deadline = span.ok() ? std::optional(*span) : std::nullopt;
    if (!wish.deadline) {
      return misuse("--deadline: {} is not a length of time, such as 12h, 2-00 or P2D",
                    quote(*given));
    }
  }
  TRY_ASSIGN(const size_t pause, arguments.count("poll", kUsualPause));
  wish.longest_pause = Seconds(std::clamp<size_t>(pause, 1, 3600));
  return wish;
}

/// Tells people what happens, as it does.
class Narrator {
 public:
  Narrator(const Campaign& campaign, Console& console, std::optional<Seconds> deadline)
      : campaign_(campaign), console_(console), deadline_(deadline) {}

  void operator()(const Submitted& event) {
    const Planned& plan = campaign_.progress.batches[event.batch].plan;
    const bool pilots = std::ranges::all_of(plan.elements, &campaign::Element::is_pilot);
    if (!pilots && recommended_.insert(plan.kind).second) {
      recommend(plan.kind);
    }
    console_.note(fmt::format("{}: {} at {}{}", printable(plan.kind),
                              count_of(std::ssize(plan.elements), pilots ? "pilot" : "job"),
                              format_size(plan.size),
                              plan.is_local ? "" : ", as array " + printable(event.id)));
  }
  void operator()(const Changed& event) const { console_.note(change_text(change_json(event))); }
  void operator()(const Ended& event) const {
    if (event.outcome != Outcome::kCompleted) {
      std::string outcome(kOutcomeNames[static_cast<size_t>(event.outcome)]);
      std::ranges::replace(outcome, '_', ' ');
      console_.note(fmt::format(
          "{}: {}",
          printable(campaign_.progress.batches[event.batch].plan.elements[event.element].job),
          outcome));
    }
    const int64_t done = std::ranges::count_if(
        campaign_.standings, [](Standing each) { return each >= Standing::kCompleted; });
    console_.progress("jobs", amount(done) / amount(std::ssize(campaign_.standings)));
  }
  void operator()(const auto& /*event*/) const {}

 private:
  void recommend(const std::string& name) const {
    const auto place = std::ranges::find(campaign_.spec.classes, name, &Class::name) -
                       campaign_.spec.classes.begin();
    const Forecast rest = forecast(campaign_, deadline_);
    if (place < std::ssize(rest.classes)) {
      const ClassForecast& own = rest.classes[place];
      // A class with no pilot yet counts at its time limit.
      const bool is_measured = std::ranges::all_of(campaign_.sizers, &Sizer::is_measured);
      console_.note(fmt::format(
          "{}: {} left, best {} at once{}{}; the campaign then takes {} {}{}", printable(name),
          count_of(own.jobs, "job"), own.concurrent_jobs,
          own.nodes ? ", on " + count_of(*own.nodes, "node") : "",
          own.limited_by.empty() ? "" : ", limited by " + own.limited_by,
          is_measured ? "about" : "up to", format_duration(to_seconds(rest.seconds)),
          deadline_ && rest.seconds > amount(*deadline_) ? ", and MISSES its deadline" : ""));
    }
  }

  const Campaign& campaign_;
  Console& console_;
  std::optional<Seconds> deadline_;
  std::set<std::string> recommended_;
};

Status run_jobs(Invocation& call, const Wish& wish, OpenCampaign& open) {
  for (const int signal : {SIGINT, SIGTERM}) {
    std::signal(signal, [](int number) { stopped = number; });
  }
  std::error_code error;
  const std::string program = std::filesystem::read_symlink("/proc/self/exe", error);
  if (call.arguments.has("db")) {
    // For the `jobfit run` of each job.
    setenv("JOBFIT_DB", call.settings.db.c_str(), 1);
  }
  Narrator narrator(open.campaign, call.console, wish.deadline);
  TRY(drive(open.campaign, *open.journal, *open.backend,
            {.pilots_only = wish.step == Step::kPilot,
             .program = error ? "jobfit" : program,
             .longest_pause = wish.longest_pause,
             .stopped = &stopped,
             .tell = [&](const Event& event) { std::visit(narrator, event); },
             .warn = [&](const Error& fault) { call.console.warn(fault.message); }}));
  open.reasons.clear();
  open.campaign.review();
  if (stopped != 0) {
    call.console.note(fmt::format("Stopped. {} The same command carries on.",
                                  open.campaign.is_local ? "The jobs that ran were ended."
                                                         : "The jobs that are in Slurm go on."));
  }
  call.exit_code =
      stopped != 0 || std::ranges::count(open.campaign.standings, Standing::kFailed) > 0 ? 1 : 0;
  return {};
}

std::string text_of(const Invocation& call, Step step, const Json& document) {
  const Style& style = call.console.style();
  if (call.arguments.has("dry-run")) {
    return fmt::format("{}\n{}\n{}", campaign_status_text(document, style),
                       campaign_nodes_text(document, style), campaign_plan_text(document, style));
  }
  std::string text;
  switch (step) {
    case Step::kPilot:
      return campaign_status_text(document, style) +
             "\njobfit tune size has the evidence for these sizes, and jobfit tune run uses "
             "them.\n";
    case Step::kSize:
      return campaign_sizes_text(document, style);
    case Step::kNodes:
      return campaign_nodes_text(document, style);
    case Step::kEvents:
      for (const Json& change : document["changes"]) {
        text += fmt::format(
            "{}  {}\n",
            call.settings.timezone.format(Time(Seconds(service::count_at(change, "time")))),
            change_text(change));
      }
      return text.empty() ? "No size has changed yet.\n" : text;
    default:
      return campaign_status_text(document, style);
  }
}

Status run_tune(Invocation& call) {
  TRY_ASSIGN(const Wish wish, read_wish(call.arguments));
  const Arguments& arguments = call.arguments;
  const bool is_dry = arguments.has("dry-run");
  const bool changes = arguments.has("set") || arguments.has("retry-failed") ||
                       arguments.has("rescan") || arguments.has("forget");
  const Purpose purpose = is_dry                      ? Purpose::kRead
                          : wish.step <= Step::kPilot ? Purpose::kRun
                          : changes                   ? Purpose::kChange
                                                      : Purpose::kRead;
  OpenCampaign open;
  TRY(open_campaign(call, wish.spec, purpose, open));
  const Campaign& campaign = open.campaign;
  if (purpose == Purpose::kRun) {
    TRY(run_jobs(call, wish, open));
  } else {
    const std::vector<Changed> news = class_changes(campaign, current_time());
    TRY(open.record({news.begin(), news.end()}));
  }
  Json document = campaign_json(campaign, wish.deadline);
  document["queue_reasons"] = open.reasons;
  if (is_dry) {
    const Room room{wish.step == Step::kPilot, std::ssize(campaign.progress.open_attempts())};
    document["plan"] = plan_json(campaign, next_agenda(campaign, room, current_time()).batches);
  }
  call.console.print(
      call.json()
          ? service::finish(document)
          : text_of(call, wish.step, document) +
                (arguments.has("jobs") ? campaign_jobs_text(document, call.console.style()) : ""));
  return {};
}

}  // namespace

Command tune_command() {
  return {
      .name = "tune",
      .summary = "Pilot a few jobs of a campaign, size the rest by them, and run it",
      .operands = Command::Operands::kAtLeastOne,
      .operand_name = "SPEC",
      .flags = {{"dry-run", "", "Show the plan, and change nothing"},
                {"set", "CLASS.RESOURCE=VALUE",
                 "Overrule a class's memory, time, cpus or gpus; auto undoes that"},
                {"deadline", "SPAN", "Recommend the fewest nodes that finish within 12h, say"},
                {"jobs", "", "List each job too"},
                {"retry-failed", "", "Try the jobs that have failed again"},
                {"rescan", "", "Add jobs for new files that the globs match"},
                {"forget", "",
                 "Go on without the jobs that have run and are no longer in the spec"},
                {"local", "", "Run on this machine, not in Slurm"},
                {"cpus", "N", "With --local: the CPUs to use (default: all)"},
                {"memory", "SIZE", "With --local: the memory to use (default: nine tenths)"},
                {"state", "DIR", "The campaign's folder (default: NAME.campaign, beside the spec)"},
                {"poll", "SECONDS", "The longest pause between looks at the queue (default 30)"},
                kRiskFlag,
                kSiteFlag,
                kTimeoutFlag},
      .examples =
          "  jobfit tune --dry-run sweep.toml\n"
          "  jobfit tune sweep.toml          # all the steps; after a stop, it carries on\n"
          "  jobfit tune pilot sweep.toml    # a few jobs of each class, at the guess\n"
          "  jobfit tune size sweep.toml --set align.time=2:00:00\n"
          "  jobfit tune nodes sweep.toml --deadline 12h\n"
          "  jobfit tune run sweep.toml\n"
          "  jobfit tune status sweep.toml\n"
          "  jobfit tune events sweep.toml   # each change of a size, with its evidence\n\n"
          "A spec, in TOML, YAML or JSON5:\n"
          "  [classes.align]\n  cpus = 8\n  memory = \"64G\"\n  time = \"12:00:00\"\n\n"
          "  [[jobs]]\n  class = \"align\"\n  glob = \"reads/*.fq\"\n"
          "  command = \"minimap2 -t $JOBFIT_CPUS ref.fa {file} >{stem}.paf\"",
      .run = run_tune};
}

}  // namespace jobfit::cli
