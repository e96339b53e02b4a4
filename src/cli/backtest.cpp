#include "base/text.h"
#include "cli/import.h"
#include "cli/output_file.h"
#include "cli/remote_history.h"
#include "cli/shared_flags.h"
#include "cli/table.h"
#include "service/documents.h"

namespace jobfit::cli {
namespace {

constexpr std::array<std::string_view, predict::kContenders.size()> kLabels = {
    "jobfit", "users' own requests", "last run x 1.2", "p90 x 1.15", "maximum x 1.15"};

std::string scorecard_text(std::string_view resource, std::string_view unit_name, double unit,
                           const predict::Scorecard& card, const Style& style) {
  if (!card.took_part(0)) {
    return fmt::format("\n{}: no completed job has a measured use to score.\n",
                       style.bold(resource));
  }
  Rows rows = {{"", "JOBS>", "KILLED>", "KILL RATE>", fmt::format("WASTE, {}>", unit_name),
                "OF GRANTED>", "", "MEDIAN ERROR>"}};
  const auto add = [&](std::string_view label, const predict::Score& score) {
    if (score.jobs > 0) {
      rows.push_back({std::string(label), number_cell(amount(score.jobs)),
                      number_cell(amount(score.kills)), share_cell(score.kill_rate()),
                      number_cell(score.waste / unit), share_cell(score.slack()),
                      style.bar(score.slack()), share_cell(score.median_error())});
    }
  };
  add(kLabels[0], card.scores[0]);
  add("  repeated kinds", card.repeated);
  add("  never-seen kinds", card.never_seen);
  for (size_t i = 1; i < kLabels.size(); ++i) {
    add(kLabels[i], card.took_part(i) ? card.scores[i] : predict::Score());
  }
  std::string text =
      fmt::format("\n{}\n{}", style.bold(resource), render_table(std::move(rows), style, "  "));
  if (const double asked = card.scores[1].waste;
      card.with_request == card.scores[0].jobs && asked > 0) {
    const double saved = asked - card.scores[0].waste;
    text += fmt::format("  The advice wastes {} {} than the requests.\n",
                        format_share(std::abs(saved) / asked), saved >= 0 ? "less" : "more");
  }
  std::vector<std::string> bins;
  for (const predict::CalibrationBin& bin : card.calibration) {
    if (bin.jobs > 0) {
      bins.push_back(fmt::format("{} -> {} ({})", format_share(bin.stated / amount(bin.jobs)),
                                 format_share(amount(bin.kills) / amount(bin.jobs)),
                                 format_number(amount(bin.jobs))));
    }
  }
  if (card.intervals > 0) {
    text += fmt::format(
        "  Stated risk -> real kills (jobs): {}\n  The 90% range held the real use of {} of "
        "jobs.\n",
        join(bins, ", "), format_share(amount(card.covered) / amount(card.intervals)));
  }
  return text;
}

std::string backtest_text(const service::Backtest& backtest, const Style& style) {
  const predict::Replay& replay = backtest.replay;
  return fmt::format(
             "Replayed {} at a risk of {}, with {}.\nScored: completed jobs after the first {}. "
             "Waste includes killed attempts, retried at double.\n",
             count_of(replay.jobs, "job"), format_share(backtest.risk),
             replay.models == 0 ? "the history rule"
                                : count_of(replay.models, "model") + " in turn",
             format_number(amount(replay.warm_up_jobs))) +
         scorecard_text("Memory", "GB-HOURS", 3600.0 * kGiB, replay.memory, style) +
         scorecard_text("Time", "HOURS", 3600, replay.time, style) +
         (replay.gpu_memory.took_part(0)
              ? scorecard_text("GPU memory", "GB-HOURS", 3600.0 * kGiB, replay.gpu_memory, style)
              : "");
}

/// The files in a store of their own, or else the user's store.
Result<store::Store> history_of(Invocation& call, const JobFilter& filter) {
  if (call.arguments.operands.empty() && !call.settings.server.empty()) {
    TRY_ASSIGN(service::Api api, call.api());
    return copy_history(api, filter);
  }
  if (call.arguments.operands.empty()) {
    return call.open_store(store::Store::IfAbsent::kPretend);
  }
  TRY_ASSIGN(const formats::ReadOptions options, read_file_options(call));
  TRY_ASSIGN(store::Store store, store::Store::open(":memory:", store::Store::IfAbsent::kCreate));
  for (const std::string& path : call.arguments.operands) {
    const service::Imported imported = import_and_tell(call, store, path, options);
    TRY(imported.read);
  }
  return store;
}

Status run_backtest(Invocation& call) {
  TRY_ASSIGN(const JobFilter filter, read_filter(call));
  TRY_ASSIGN(store::Store store, history_of(call, filter));
  const auto path = call.arguments.value("advice");
  File file;
  std::function<Status(std::string_view)> write_advice;
  if (path) {
    TRY_ASSIGN(file, create_output(call, *path));
    write_advice = [&](std::string_view text) { return file.write(text).within(printable(*path)); };
  }
  Console& console = call.console;
  TRY_ASSIGN(
      const service::Backtest backtest,
      service::backtest(store, filter, call.settings.risk, write_advice,
                        [&](std::optional<double> share) { console.progress("replay", share); }));
  if (backtest.undated_jobs > 0) {
    console.warn(fmt::format("left out {} with no submit time or no end",
                             count_of(backtest.undated_jobs, "job")));
  }
  if (path != "-") {
    console.print(call.json()  ? service::to_json(backtest)
                  : call.csv() ? service::to_csv(backtest)
                               : backtest_text(backtest, console.style()));
  }
  return {};
}

}  // namespace

Command backtest_command() {
  return {.name = "backtest",
          .summary = "Replay history to show what the advice would have saved and killed",
          .operands = Command::Operands::kAny,
          .operand_name = "FILE",
          .flags = std::vector<Flag>{kRiskFlag,
                                     {"advice", "FILE",
                                      "Write each job's advice there as CSV; - is standard output"},
                                     kCsvFlag} +
                   file_flags() + filter_flags(),
          .examples =
              "  jobfit backtest sacct.txt\n"
              "  jobfit backtest --risk 0.005 --advice advice.csv   # the store's history",
          .run = run_backtest};
}

}  // namespace jobfit::cli
