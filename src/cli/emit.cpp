#include "service/emit.h"

#include <algorithm>
#include <filesystem>

#include "base/file.h"
#include "base/text.h"
#include "cli/output_file.h"
#include "cli/shared_flags.h"
#include "service/json.h"
#include "service/parameters.h"

namespace jobfit::cli {
namespace {

namespace fs = std::filesystem;
using service::Json;
using service::member;

constexpr std::array<std::string_view, 3> kTargets = {"nextflow", "snakemake", "dask"};

/// A flag that becomes the route's parameter of the same name.
struct Parameter {
  Flag flag;
  /// Empty for all.
  std::string_view target = {};
};

constexpr auto kParameters = std::to_array<Parameter>({
    {{"queue", "NAME", "The partition that the jobs go to (default: as before, or the site's)"}},
    {{"qos", "NAME", "The QoS that they run under"}},
    {{"slurm-account", "NAME", "The account that they are charged to"}},
    {{"grow", "", "snakemake: retry with more memory and time, which needs Snakemake 8"},
     "snakemake"},
    {{"cores", "N", "dask: the cores of a job"}, "dask"},
    {{"processes", "N", "dask: the worker processes of a job"}, "dask"},
    {{"memory", "SIZE", "dask: the memory of a job"}, "dask"},
    {{"walltime", "TIME", "dask: the time limit of a job"}, "dask"},
    {{"gpus", "[TYPE:]N", "dask: the GPUs of a job"}, "dask"},
    {{"max-jobs", "N", "dask: the most jobs to adapt up to"}, "dask"},
});

Result<net::Query> query_for(const Invocation& call, std::string_view target) {
  TRY_ASSIGN(const JobFilter filter, read_filter(call));
  net::Query query = service::query_of(filter);
  service::add_overrides(call.settings, "risk", query);
  for (const auto& [flag, only] : kParameters) {
    if (!call.arguments.has(flag.name)) {
      continue;
    }
    if (!only.empty() && only != target) {
      return misuse("--{} is only for emit {}", flag.name, only);
    }
    std::string name(flag.name);
    std::ranges::replace(name, '-', '_');
    query.emplace(name, flag.value.empty() ? "true" : *call.arguments.value(flag.name));
  }
  return query;
}

/// A Snakemake profile is a folder. Returns the file's path.
Result<std::string> save_emitted(const Invocation& call, std::string_view target, fs::path path,
                                 std::string_view text) {
  std::error_code error;
  if (target == "snakemake") {
    path = path.extension() == ".yaml" ? path : path / "config.yaml";
    fs::create_directories(path.parent_path(), error);
  }
  if (fs::is_regular_file(path, error) && fs::file_size(path, error) > 0 &&
      !call.arguments.has("force")) {
    const auto old = read_file(path, 64 * kMiB);
    if (!old.ok() || old->find(service::kEmittedMark) >= old->find('\n')) {
      return fail("{} is there already, and jobfit did not write it: name another, or pass --force",
                  printable(path.string()));
    }
  }
  TRY_ASSIGN(const File file, create_output(call, path));
  TRY(file.write(text).within(printable(path.string())));
  return path.string();
}

Status run_emit(Invocation& call) {
  TRY_ASSIGN(const size_t place, service::choose(call.arguments.operands.front(), kTargets));
  const std::string target(kTargets[place]);
  TRY_ASSIGN(const net::Query query, query_for(call, target));
  TRY_ASSIGN(service::Api api, call.api());
  TRY_ASSIGN(const std::string answer, api.get("/api/v1/engines/" + target, query));
  TRY_ASSIGN(const Json document, service::parse_document(answer));
  const Json& processes = member(document, "processes");
  if (processes.is_array() && processes.empty()) {
    return fail("no task of {} is yours and matches: run jobfit import on {}", target,
                target == "nextflow" ? "the file that nextflow -with-trace writes"
                                     : "the files of its rules' benchmark directives");
  }
  for (const std::string& warning : service::texts_at(document, "warnings")) {
    call.console.warn(printable(warning));
  }
  int64_t sized = 0;
  for (const Json& process : processes) {
    sized += member(process, "sized") == true ? 1 : 0;
    for (const std::string& warning : service::texts_at(process, "warnings")) {
      call.console.warn(printable(service::text_at(process, "name") + ": " + warning));
    }
  }
  const std::string text = service::text_at(document, "text");
  const std::string output = call.arguments.value("output").value_or("-");
  std::string path;
  if (output != "-") {
    TRY_ASSIGN(path, save_emitted(call, target, output, text));
  }
  if (call.json()) {
    call.console.print(answer);
  } else if (path.empty()) {
    call.console.print_file(text);
  } else {
    call.console.print(fmt::format("{}: {}\n", printable(path),
                                   processes.is_array()
                                       ? fmt::format("{} sized, {} left alone", sized,
                                                     static_cast<int64_t>(processes.size()) - sized)
                                       : "written"));
  }
  return {};
}

}  // namespace

Command emit_command() {
  std::vector<Flag> flags = {
      {"output", "PATH", "The file to write; for snakemake, the profile's folder", "-o"},
      {"force", "", "Replace a file that jobfit did not write"},
      kRiskFlag,
      kSiteFlag};
  std::ranges::transform(kParameters, std::back_inserter(flags), &Parameter::flag);
  return {.name = "emit",
          .summary = "Write settings for nextflow, snakemake or dask, from their past tasks",
          .operands = Command::Operands::kOne,
          .operand_name = "TARGET",
          .flags = flags + filter_flags(),
          .examples =
              "  jobfit emit nextflow --name 'NFCORE_RNASEQ:*' -o sized.config\n"
              "  jobfit emit snakemake -o profiles/sized\n"
              "  jobfit emit dask --cores 8 --memory 32G --gpus a100:1 -o workers.py",
          .run = run_emit};
}

}  // namespace jobfit::cli
