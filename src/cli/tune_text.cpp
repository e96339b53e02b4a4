#include "cli/tune_text.h"

#include <algorithm>

#include "base/text.h"
#include "campaign/size.h"
#include "cli/table.h"

namespace jobfit::cli {
namespace {

using campaign::Resource;
using service::count_at;
using service::Json;
using service::member;
using service::number_at;
using service::text_at;

constexpr size_t kMostListed = 10;

campaign::Size size_in(const Json& json) {
  campaign::Size size;
  for (const Resource resource : campaign::kResources) {
    size[resource] = count_at(json, std::string(key_of(resource)));
  }
  return size;
}

std::string words_of(std::string name) {
  std::ranges::replace(name, '_', ' ');
  return name;
}

std::string failure_text(const Json& job) {
  const Json& last = job["attempts"].back();
  const std::string outcome = text_at(last, "outcome");
  const auto size = size_in(last["size"]);
  const std::string how =
      outcome == "out_of_memory"
          ? "out of memory at " + format_amount(Resource::kMemory, size[Resource::kMemory])
      : outcome == "timeout"
          ? "out of time at " + format_amount(Resource::kTime, size[Resource::kTime])
      : outcome == "failed" && count_at(last, "exit_code") > 0
          ? fmt::format("exit code {}", count_at(last, "exit_code"))
          : outcome;
  return fmt::format(
      "  {}: {}{}{}\n    {}{}\n", printable(text_at(job, "name")), how,
      job["attempts"].size() > 1 ? fmt::format(", in attempt {}", job["attempts"].size()) : "",
      last["note"].is_null() ? "" : "; " + printable(text_at(last, "note")),
      printable(text_at(last, "log")),
      last["id"].is_null() ? "" : fmt::format("  (jobfit why {})", printable(text_at(last, "id"))));
}

std::string failures_text(const Json& campaign, const Style& style) {
  const int64_t failed = count_at(campaign["counts"], "failed");
  const int64_t held = count_at(campaign["counts"], "held_back");
  if (failed == 0) {
    return "";
  }
  std::string text = fmt::format(
      "\n{}\n",
      style.bold(fmt::format("{} failed{}", count_of(failed, "job"),
                             held > 0 ? fmt::format(", holding back {} more", held) : "")));
  for (size_t listed = 0; const Json& job : campaign["jobs"]) {
    text += job["state"] == "failed" && listed++ < kMostListed ? failure_text(job) : "";
  }
  for (const Json& kind : campaign["classes"]) {
    if (count_at(kind["counts"], "completed") == 0 && count_at(kind["counts"], "failed") > 0 &&
        count_at(kind["counts"], "ready") > 0) {
      text += fmt::format("No job of {} has completed, and its others have not been tried.\n",
                          quote(text_at(kind, "name")));
    }
  }
  return text +
         fmt::format("{}Once that is mended, run the campaign again with --retry-failed.\n",
                     std::cmp_greater(failed, kMostListed) ? "status --jobs lists them all. " : "");
}

std::string campaign_savings_text(const Json& savings, const Style& style) {
  Rows rows = {{"SO FAR", "ALLOCATED>", "AT THE GUESSES>", "SAVED>"}};
  for (const auto& [name, key, unit] : {std::tuple("GB-hours", "memory_byte_s", kGiB),
                                        {"core-hours", "cpu_s", 1},
                                        {"GPU-hours", "gpu_s", 1},
                                        {"hours of time limit", "time_limit_s", 1}}) {
    const double allocated = number_at(savings["allocated"], key).value_or(0);
    const double guessed = number_at(savings["guessed"], key).value_or(0);
    const auto hours = [scale = 3600 * amount(unit)](double value) {
      return value / scale < 1 ? fmt::format("{:.4f}", value / scale)
                               : format_number(value / scale);
    };
    if (guessed > 0) {
      rows.push_back(
          {name, hours(allocated), hours(guessed), format_share(1 - allocated / guessed)});
    }
  }
  const int64_t kills = count_at(savings, "kills");
  return rows.size() == 1
             ? ""
             : '\n' + render_table(rows, style) +
                   (kills > 0 ? fmt::format("That counts {} killed for memory or time.\n",
                                            count_of(kills, "attempt"))
                              : "");
}

}  // namespace

std::string campaign_status_text(const Json& campaign, const Style& style) {
  const Json& counts = campaign["counts"];
  Rows rows = {{"CLASS", "JOBS>", "COMPLETED>", "RUNNING>", "QUEUED>", "TO COME>", "FAILED>",
                "HELD BACK>", "SIZE"}};
  for (const Json& kind : campaign["classes"]) {
    const auto count = [&](const char* key) { return count_at(kind["counts"], key); };
    std::vector<std::string>& row = rows.emplace_back(1, text_cell(text_at(kind, "name")));
    for (const int64_t each :
         {count("jobs"), count("completed"), count("running"), count("queued"),
          count("waiting") + count("ready"), count("failed"), count("held_back")}) {
      row.push_back(format_number(amount(each)));
    }
    row.push_back(format_size(size_in(kind["size"])) +
                  (kind["measured"] == true ? "" : " (a guess)"));
  }
  std::string text = fmt::format(
      "{}: {} of {} completed {}\n\n{}", style.bold(printable(text_at(campaign, "name"))),
      format_number(amount(count_at(counts, "completed"))),
      count_of(count_at(counts, "jobs"), "job"),
      style.bar(amount(count_at(counts, "completed")) / amount(count_at(counts, "jobs")), 20),
      render_table(rows, style));
  for (const auto& [reason, jobs] : member(campaign, "queue_reasons").items()) {
    text += fmt::format("Queued for {}: {}\n", printable(reason), jobs.get<int64_t>());
  }
  if (count_at(campaign, "remaining_s") > 0 && campaign["limits_known"] == true) {
    text += fmt::format("The rest needs about {}, and any wait in the queue.\n",
                        duration_cell(number_at(campaign, "remaining_s")));
  }
  return text + campaign_savings_text(campaign["savings"], style) + failures_text(campaign, style);
}

std::string campaign_jobs_text(const Json& campaign, const Style& style) {
  Rows rows = {{"JOB", "STATE", "INPUT>", "SIZE", "PEAK>", "RAN>", "TRIES>", "ID", "LOG"}};
  for (const Json& job : campaign["jobs"]) {
    const Json last = job["attempts"].empty() ? Json() : job["attempts"].back();
    rows.push_back(
        {printable(text_at(job, "name")),
         words_of(text_at(job, "state")) + (member(last, "pilot") == true ? " (pilot)" : ""),
         size_cell(number_at(job, "input_bytes")), format_size(size_in(job["size"])),
         size_cell(number_at(last, "mem_peak_bytes")), duration_cell(number_at(last, "elapsed_s")),
         std::to_string(job["attempts"].size()), printable(text_at(last, "id")),
         printable(text_at(last, "log").erase(0, text_at(campaign, "folder").size() + 1))});
  }
  return fmt::format("\n{}The logs are in {}.\n", render_table(rows, style),
                     printable(text_at(campaign, "folder")));
}

std::string campaign_sizes_text(const Json& campaign, const Style& style) {
  std::string text;
  for (const Json& kind : campaign["classes"]) {
    const auto [guess, size] = std::pair(size_in(kind["guess"]), size_in(kind["size"]));
    Rows rows = {{"", "GUESS>", "SIZE>", "EVIDENCE"}};
    for (const Resource resource : campaign::kResources) {
      const std::string name(name_of(resource));
      if (guess[resource] + size[resource] > 0) {
        rows.push_back({name, format_amount(resource, guess[resource]),
                        format_amount(resource, size[resource]),
                        printable(text_at(kind["evidence"], name))});
      }
    }
    text += fmt::format("{}: {} of {} completed\n{}", style.bold(printable(text_at(kind, "name"))),
                        count_at(kind["counts"], "completed"),
                        count_of(count_at(kind["counts"], "jobs"), "job"),
                        render_table(rows, style, "  "));
    if (const auto follows = service::texts_at(kind, "follows_input"); !follows.empty()) {
      text += fmt::format(
          "  That is for the largest input so far. Each job gets the {} for its own; --jobs lists "
          "them.\n",
          join(follows, " and "));
    }
    text += '\n';
  }
  return text +
         "To overrule a size: --set CLASS.memory=8G. To undo that: --set CLASS.memory=auto\n";
}

std::string campaign_nodes_text(const Json& campaign, const Style& style) {
  Rows rows = {
      {"CLASS", "JOBS LEFT>", "WORK>", "AT ONCE>", "NODES>", "A NODE HOLDS", "LIMITED BY"}};
  bool guesses = false;
  for (const Json& kind : campaign["classes"]) {
    const Json& own = kind["recommendation"];
    guesses = guesses || (kind["measured"] == false && count_at(own, "jobs") > 0);
    rows.push_back(
        {text_cell(text_at(kind, "name")), number_cell(number_at(own, "jobs")),
         duration_cell(number_at(own, "work_s")), number_cell(number_at(own, "concurrent_jobs")),
         number_cell(number_at(own, "nodes")),
         own["jobs_per_node"].is_null()
             ? "-"
             : fmt::format("{}, by {}", count_at(own, "jobs_per_node"), text_at(own, "packed_by")),
         text_cell(text_at(own, "limited_by"), 60)});
  }
  const Json& meets = campaign["meets_deadline"];
  return fmt::format(
      "{}That takes about {}, with no wait for other people's jobs{}.\n{}{}",
      render_table(rows, style), duration_cell(number_at(campaign, "remaining_s")),
      meets.is_null()
          ? ""
          : fmt::format(", and {} the deadline of {}", meets == true ? "meets" : "even so MISSES",
                        duration_cell(number_at(campaign, "deadline_s"))),
      campaign["limits_known"] == true
          ? ""
          : "The site's nodes and limits are not known, so none is allowed for: see --site.\n",
      guesses ? "Where no pilot has completed, a job is taken to run for all of its guess.\n" : "");
}

std::string campaign_plan_text(const Json& campaign, const Style& style) {
  std::string text = style.bold(campaign["plan"].empty() ? "Nothing would be submitted now"
                                                         : "This would be submitted first") +
                     '\n';
  for (const Json& batch : campaign["plan"]) {
    std::vector<std::string> jobs = service::texts_at(batch, "jobs");
    text += fmt::format("  {} of {}, at {}: ",
                        count_of(std::ssize(jobs), batch["pilots"] == true ? "pilot" : "job"),
                        printable(text_at(batch, "class")), format_size(size_in(batch["size"])));
    text += shorten(join(jobs, ", "), 200) + '\n';
    const auto first = std::ranges::find(campaign["jobs"], Json(jobs.front()),
                                         [](const Json& job) { return job["name"]; });
    text += fmt::format("    {}\n", shorten(trim(text_at(*first, "command")), 200));
    if (std::vector<std::string> flags = service::texts_at(batch, "sbatch_flags"); !flags.empty()) {
      std::ranges::transform(flags, flags.begin(), shell_word);
      text += fmt::format("    sbatch {}\n", printable(join(flags, " ")));
    }
  }
  return text + "The other jobs follow as these end, sized by what they show.\n";
}

std::string change_text(const Json& change) {
  const Resource resource =
      campaign::parse_resource(text_at(change, "resource")).value_or(Resource::kCpus);
  return printable(fmt::format(
      "{}: {} {} -> {} ({})",
      change["job"].is_null() ? "class " + text_at(change, "class") : text_at(change, "job"),
      name_of(resource), format_amount(resource, count_at(change, "old")),
      format_amount(resource, count_at(change, "new")), text_at(change, "evidence")));
}

}  // namespace jobfit::cli
