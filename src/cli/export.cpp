#include "base/file.h"
#include "base/text.h"
#include "cli/output_file.h"
#include "cli/remote_history.h"
#include "cli/shared_flags.h"
#include "service/documents.h"

namespace jobfit::cli {
namespace {

Status run_export(Invocation& call) {
  const std::string path = call.arguments.value("output").value_or("-");
  if (call.json() && path == "-") {
    return misuse(
        "export writes CSV: with --json, name its file with --output. For jobs as JSON, run jobfit "
        "jobs --json");
  }
  TRY_ASSIGN(const JobFilter filter, read_filter(call));
  TRY_ASSIGN(service::Api api, call.history());
  TRY_ASSIGN(const File file, create_output(call, path));
  const auto write = [&](std::string_view text) {
    return file.write(text).within(printable(path));
  };
  const auto progress = [&](std::optional<double> share) {
    if (path != "-" || !call.console.style().terminal) {
      call.console.progress("export", share);
    }
  };
  bool has_header = false;
  const auto write_page = [&](std::string_view page) {
    return write(std::exchange(has_header, true) ? page.substr(page.find('\n') + 1) : page);
  };
  store::Store* store = api.local_store();
  TRY_ASSIGN(const int64_t jobs, store != nullptr
                                     ? service::export_jobs(*store, filter, write, progress)
                                     : fetch_history(api, filter, write_page));
  if (path != "-") {
    call.console.print(call.json()
                           ? service::export_json(path, jobs)
                           : fmt::format("{}: {}\n", printable(path), count_of(jobs, "job")));
  }
  return {};
}

}  // namespace

Command export_command() {
  return {.name = "export",
          .summary = "Write the history as jobs CSV, which imports to the same jobs",
          .flags = std::vector<Flag>{{"output", "FILE", "Where to write (default: standard output)",
                                      "-o"}} +
                   filter_flags(),
          .examples =
              "  jobfit export > jobs.csv\n  jobfit export --user alice --since 30d -o alice.csv",
          .run = run_export};
}

}  // namespace jobfit::cli
