#include "cli/advise_manifest.h"

#include <algorithm>
#include <set>

#include "base/file.h"
#include "base/text.h"
#include "cli/parse.h"
#include "cli/table.h"
#include "kube/quantity.h"
#include "service/manifest_advice.h"

namespace jobfit::cli {
namespace {

using service::Json;
using service::member;
using service::number_at;

/// A manifest has no arguments of its own, so the words after its name are jobfit's too.
Status take_later_flags(Invocation& call, const std::string& path) {
  std::vector<std::string> words = call.arguments.operands;
  if (!words.empty() && words.front() == path) {
    words.erase(words.begin());
  }
  words.insert(words.begin(), "advise");
  const Command command = advise_command();
  TRY_ASSIGN(const Parsed later, parse(std::span(&command, 1), words));
  if (later.command == nullptr || !later.arguments.operands.empty()) {
    return misuse("{} has no meaning for a manifest; see jobfit advise --help",
                  quote(later.command == nullptr ? "--help" : later.arguments.operands.front()));
  }
  for (const auto& [name, values] : later.arguments.flags) {
    std::ranges::copy(values, std::back_inserter(call.arguments.flags[name]));
  }
  TRY_ASSIGN(call.settings, settings_for(call.arguments));
  return {};
}

Status check_flags(const Arguments& arguments, const std::string& path) {
  if (arguments.has("user")) {
    return misuse("a pod's history is its namespace's: give --namespace, not --user");
  }
  if (arguments.has("write") && path == "-") {
    return misuse("--write needs the manifest in a file");
  }
  if (arguments.has("patch") &&
      (arguments.has("diff") || arguments.has("write") || arguments.has("json"))) {
    return misuse("--patch prints the patch alone: drop --diff, --write and --json");
  }
  return {};
}

struct Unit {
  const char* suffix;
  /// As it is written in a manifest, and as a measurement.
  std::string (*exact)(double);
  std::string (*rough)(double);
};

constexpr Unit kMemory{
    "_bytes", [](double size) { return kube::format_bytes(to_bytes(size)); },
    [](double size) { return format_size(to_bytes(size)) + (size < kKiB ? "" : "i"); }};
constexpr Unit kCpus{"", [](double cpus) { return kube::format_millis(std::llround(1000 * cpus)); },
                     [](double cpus) { return fmt::format("{:.2f}", cpus); }};
constexpr Unit kTime{"_s", [](double span) { return fmt::format("{:.0f}s", span); },
                     [](double span) { return format_duration(to_seconds(span)); }};

/// `risks` and `use` are null for a row that has none.
std::vector<std::string> unit_row(const char* name, const Unit& unit, const Json& sizes,
                                  const Json& risks, const Json& use) {
  const auto at = [&](const Json& json, const std::string& key) {
    return number_at(json, key + unit.suffix);
  };
  const auto now = at(sizes, "requested");
  const auto advised = at(sizes, "recommended");
  const auto typical = at(use, "p50");
  return {name,
          now ? unit.exact(*now) : "none",
          share_cell(number_at(risks, "request_risk")),
          advised && advised != now ? unit.exact(*advised) : "keep",
          share_cell(number_at(risks, "risk")),
          typical ? fmt::format("{} ({} to {})", unit.rough(*typical),
                                unit.rough(at(use, "p05").value_or(*typical)),
                                unit.rough(at(use, "p95").value_or(*typical)))
                  : "-"};
}

std::string container_text(const Json& advice, const Style& style) {
  const Json& memory = member(advice, "memory");
  const Json& cpus = member(advice, "cpus");
  const Json& time = member(advice, "time");
  const std::string role = service::text_at(advice, "role");
  Rows rows = {{"", "NOW>", "RISK>", "ADVICE>", "RISK>", "EXPECTED USE (90% RANGE)"},
               unit_row("Memory request", kMemory, memory, {}, memory),
               unit_row("Memory limit", kMemory, member(advice, "memory_limit"), memory, {}),
               unit_row("CPU request", kCpus, cpus, {}, cpus),
               unit_row("CPU limit", kCpus, member(advice, "cpu_limit"), {}, {})};
  if (role == "main") {
    rows.push_back(unit_row("Deadline", kTime, time, time, time));
  }
  std::string text = fmt::format("\n{} {}\n{}\n",
                                 role == "main"   ? "Container"
                                 : role == "init" ? "Init container"
                                                  : "Sidecar",
                                 style.bold(printable(service::text_at(advice, "container"))),
                                 render_table(std::move(rows), style, "  "));
  for (const std::string& line : service::texts_at(advice, "evidence")) {
    text += fmt::format("  {}\n", printable(line));
  }
  return text;
}

std::string patch_text(const kube::Object& object, const kube::Patch& patch,
                       const std::string& path, bool alone) {
  if (patch.empty()) {
    return "\nKeep it as it is.\n";
  }
  const std::string word = printable(shell_word(service::compact(patch)));
  std::string text = "\njobfit advise --write changes the file. ";
  // kubectl would give the patch to each object of the file.
  text += alone ? fmt::format(
                      "Or patch it on its way to the cluster:\n  kubectl patch --local -f {} -o "
                      "yaml -p {}\n",
                      printable(shell_word(path)), word)
                : fmt::format("The patch, for kubectl patch --local on this object alone:\n  {}\n",
                              word);
  if (object.workload.kind == "CronJob") {
    return text + "A live CronJob takes the same patch, for its next Jobs.\n";
  }
  return text +
         fmt::format("A live {} cannot be patched so: create it anew.\n", object.workload.kind);
}

std::string advice_text(const kube::Manifest& manifest, const service::ManifestAdvice& advice,
                        const std::string& path, const Style& style) {
  const bool alone = manifest.objects.size() == 1 && manifest.others == 0;
  auto container = member(advice.document, "containers").begin();
  std::string text;
  for (size_t place = 0; const kube::Object& object : manifest.objects) {
    const Workload& workload = object.workload;
    text += fmt::format("{}{} {} in {}\n", place > 0 ? "\n" : "", workload.kind,
                        style.bold(printable(workload.name)),
                        printable(workload.containers.front().request.account));
    for (size_t left = workload.containers.size(); left > 0; --left) {
      text += container_text(*container++, style);
    }
    text += patch_text(object, advice.patches[place++], path, alone);
  }
  return text;
}

/// Among other objects, a patch has to say which it is for.
std::string patches_text(const kube::Manifest& manifest, std::span<const kube::Patch> patches) {
  if (manifest.objects.size() == 1 && manifest.others == 0) {
    return service::compact(patches.front()) + '\n';
  }
  // A text that begins with a bracket would be read as JSON alone.
  std::string text;
  for (size_t place = 0; place < patches.size(); ++place) {
    text += fmt::format("---\n{}\n",
                        service::compact(kube::addressed(manifest.objects[place], patches[place])));
  }
  return text;
}

void warn(Console& console, const kube::Manifest& manifest, const Json& containers) {
  std::set<std::string> said;
  for (const Json& container : containers) {
    const auto asides = service::texts_at(container, "setup_warnings");
    for (std::string warning : service::texts_at(container, "warnings")) {
      if (containers.size() > 1 && std::ranges::count(asides, warning) == 0) {
        warning = fmt::format("{}/{}: {}", service::text_at(container, "workload"),
                              service::text_at(container, "container"), warning);
      }
      if (said.insert(warning).second) {
        console.warn(printable(warning));
      }
    }
  }
  for (const kube::Object& object : manifest.objects) {
    for (const std::string& warning : object.warnings) {
      console.warn(warning);
    }
  }
}

/// Returns the diff.
Result<std::string> change_manifest(Invocation& call, const std::string& path,
                                    const std::string& text, const kube::Manifest& manifest,
                                    std::span<const kube::Patch> patches) {
  const auto edited = kube::edit_manifest(text, path, manifest, patches);
  if (!edited.ok()) {
    return fail("{} is not edited: {}; jobfit advise --patch prints the change",
                path == "-" ? "the manifest" : printable(path), edited.error().message);
  }
  if (edited->diff.empty()) {
    call.console.note("The manifest stays as it is.");
  } else if (call.arguments.has("write")) {
    TRY(replace_file(path, edited->text));
    call.console.note(fmt::format("Changed {}.", printable(path)));
  }
  return edited->diff;
}

}  // namespace

Status advise_manifest(Invocation& call, const std::string& path, const std::string& text) {
  TRY(take_later_flags(call, path));
  TRY(check_flags(call.arguments, path));
  TRY_ASSIGN(const kube::Manifest manifest,
             kube::read_manifest(text, call.arguments.value("namespace"))
                 .within(path == "-" ? "the manifest" : printable(path)));
  TRY_ASSIGN(service::Api api, call.api());
  TRY_ASSIGN(service::ManifestAdvice advice, service::ask_advice(api, call.settings, manifest));
  std::optional<std::string> diff;
  if (call.arguments.has("diff") || call.arguments.has("write")) {
    TRY_ASSIGN(diff, change_manifest(call, path, text, manifest, advice.patches));
    advice.document["diff"] = *diff;
  }
  if (call.json()) {
    call.console.print(service::finish(advice.document));
    return {};
  }
  if (diff) {
    call.console.print_file(*diff);
  } else if (call.arguments.has("patch")) {
    call.console.print_file(patches_text(manifest, advice.patches));
  } else {
    call.console.print(advice_text(manifest, advice, path, call.console.style()));
  }
  warn(call.console, manifest, member(advice.document, "containers"));
  return {};
}

}  // namespace jobfit::cli
