#include <algorithm>

#include "base/file.h"
#include "base/text.h"
#include "cli/phases_text.h"
#include "cli/shared_flags.h"
#include "cli/table.h"
#include "service/documents.h"
#include "service/fetch.h"
#include "service/original.h"
#include "service/parameters.h"
#include "service/split_question.h"

namespace jobfit::cli {
namespace {

namespace fs = std::filesystem;
using service::count_at;
using service::Json;
using service::member;
using service::text_at;

std::vector<script::ChainLink> links_in(const Json& plan, const Job& job) {
  std::vector<script::ChainLink> links;
  for (const Json& part : member(plan, "parts")) {
    const auto first = static_cast<size_t>(count_at(part, "first_command"));
    links.push_back({.first = first,
                     .past = first + static_cast<size_t>(count_at(part, "commands")),
                     .name = text_at(part, "name"),
                     .cpus = std::max<int64_t>(count_at(part, "cpus"), 1),
                     .keeps_cpus = count_at(part, "cpus") == job.request.cpus,
                     .keeps_gpus = count_at(part, "gpus") > 0,
                     .keeps_constraint = member(part, "keeps_constraint") == true,
                     .memory = Bytes(count_at(part, "memory_bytes")),
                     .time_limit = Seconds(count_at(part, "time_limit_s")),
                     .partition = text_at(part, "partition"),
                     .qos = text_at(part, "qos")});
  }
  return links;
}

/// The files are their owner's alone, since a script may hold secrets.
Status save_chain(const fs::path& folder, std::span<const script::ChainFile> files, bool force) {
  std::error_code error;
  for (const script::ChainFile& file : files) {
    if (!force && fs::exists(fs::symlink_status(folder / file.name, error))) {
      return fail("{} is there already: name another folder with --output, or pass --force",
                  printable((folder / file.name).string()));
    }
  }
  if (fs::create_directories(folder, error); error) {
    return fail("cannot make the folder {}: {}", printable(folder.string()), error.message());
  }
  for (const script::ChainFile& file : files) {
    TRY(replace_file(folder / file.name, file.text));
    fs::permissions(folder / file.name, fs::perms::owner_exec, fs::perm_options::add, error);
  }
  return {};
}

Status run_split(Invocation& call) {
  const Arguments& arguments = call.arguments;
  Console& console = call.console;
  service::SplitQuestion question;
  TRY_ASSIGN(const size_t percent, arguments.count("min-saving", question.min_saving_percent));
  if (percent > 100) {
    return misuse("--min-saving is a percentage, from 0 to 100");
  }
  net::Query query = service::query_of({.clusters = arguments.list("cluster")});
  service::add_overrides(call.settings, service::kPriceParameters, query);
  TRY_ASSIGN(service::Api api, call.history());
  TRY_ASSIGN(const Json found, service::fetch_job(api, arguments.operands.front(), query));
  // For an array, its last element.
  const Json& entry = member(found, "jobs").back();
  const Job job = service::job_in(entry);

  std::vector<std::string> warnings;
  TRY_ASSIGN(
      const script::Original original,
      service::find_original(
          job,
          {text_at(entry, "submit_line"), text_at(entry, "work_dir"), text_at(entry, "script")},
          {arguments.value("script"), arguments.value("submit-line")}, warnings)
          .within(fmt::format("cannot split job {}", printable(job.id))));
  question.outline = original.pieces.outline;
  question.min_saving_percent = static_cast<int64_t>(percent);
  question.stays_in_partition = std::ranges::any_of(
      std::array{"reservation", "nodelist", "nodefile"},
      [&](const char* name) { return original.submission.find(name) != nullptr; });
  TRY_ASSIGN(const net::Response answer, api.send({.method = "POST",
                                                   .path = service::job_path(job.id, "split"),
                                                   .query = query,
                                                   .body = service::split_request(question)}));
  TRY_ASSIGN(Json plan, service::parse_document(answer.body));

  const std::vector<script::ChainLink> links = links_in(plan, job);
  std::string name = "split-" + job.id;
  std::ranges::replace(name, '/', '_');
  const fs::path folder = arguments.value("output").value_or(name);
  plan["submit_script"] = nullptr;
  if (!links.empty()) {
    TRY_ASSIGN(const auto files, script::write_chain(original, links));
    TRY(save_chain(folder, files, arguments.has("force")));
    for (size_t place = 0; place < links.size(); ++place) {
      plan["parts"][place]["file"] = files[place].name;
    }
    plan["submit_script"] = clean_text((folder / files.back().name).string());
    std::ranges::for_each(warnings, [&](const std::string& warning) { console.warn(warning); });
  }
  if (call.json()) {
    console.print(service::finish(plan));
    return {};
  }
  const std::string phases = phases_text(plan, console.style());
  console.print(phases.empty() ? "" : phases + '\n');
  console.print(links.empty() ? wrap_text(printable(fmt::format("Job {} is not split: {}.", job.id,
                                                                text_at(plan, "declined"))),
                                          "")
                              : chain_text(plan, console.style()));
  for (const std::string& note : service::texts_at(plan, "notes")) {
    console.print(wrap_text(fmt::format("Note: {}.", printable(note)), ""));
  }
  if (!links.empty()) {
    console.print(fmt::format("\nNothing was submitted. Read the parts, then run: sh {}\n",
                              printable(shell_word(text_at(plan, "submit_script")))));
  }
  return {};
}

}  // namespace

Command split_command() {
  return {.name = "split",
          .summary = "Write a job's script as a chain of smaller jobs that fit its phases",
          .operands = Command::Operands::kOne,
          .operand_name = "JOB",
          .flags =
              std::vector<Flag>{
                  {"output", "DIR", "Where to write the chain (default split-JOB)", "-o"},
                  {"force", "", "Replace files that are there"},
                  {"script", "FILE", "The job's script, if it cannot be found"},
                  {"submit-line", "TEXT", "How it was submitted, with its quotes: 'sbatch ...'"},
                  {"min-saving", "PERCENT", "The least saving that is worth a chain (default 10)"},
                  kClusterFlag} +
              price_flags(),
          .examples = "  jobfit split 4182\n  jobfit split 4182 --script align.sh -o chain --json",
          .run = run_split};
}

}  // namespace jobfit::cli
