#include "campaign/spec.h"

#include <algorithm>
#include <filesystem>

#include "base/text.h"
#include "campaign/dependencies.h"
#include "campaign/expansion.h"
#include "campaign/fields.h"
#include "script/submission.h"

namespace jobfit::campaign {
namespace {

constexpr int64_t kVersion = 1;
constexpr std::string_view kClassKeys =
    "cpus gpus nodes memory time gpu_type account partition qos constraint setup sbatch_options "
    "pilots retries";
/// A campaign sets these itself, or could not follow a job that had them.
constexpr std::string_view kOwnOptions =
    "array chdir cpus-per-task cpus-per-gpu error gpus gpus-per-node hold job-name mem mem-per-cpu "
    "mem-per-gpu nodes output time wait wrap clusters test-only account partition qos constraint";

Status check_options(const Class& kind, int64_t line) {
  const auto parsed = script::parse_command_line(kind.sbatch_options);
  if (!parsed.ok() || parsed->script_path || parsed->components.size() != 1) {
    return fail_at(line, "sbatch_options: {}",
                   parsed.ok() ? quote(parsed->script_path.value_or(":")) + " is not an option"
                               : parsed.error().message);
  }
  for (const script::Option& option : parsed->components.front()) {
    if (std::ranges::count(split_words(kOwnOptions), option.name) > 0) {
      return fail_at(line,
                     "sbatch_options cannot have --{}, which the campaign sets from its other keys "
                     "or cannot follow",
                     option.name);
    }
  }
  return {};
}

Status read_class(const Node& table, Class& kind) {
  for (const Resource resource : kResources) {
    if (const Node* node = table.find(name_of(resource))) {
      std::string text;
      TRY(read_text(table, node->key, text));
      TRY_ASSIGN(
          kind.guess[resource],
          parse_amount(resource, text).within(fmt::format("line {}: {}", node->line, node->key)));
    }
  }
  for (const auto& [key, target] : {std::pair("gpu_type", &kind.gpu_type),
                                    {"account", &kind.account},
                                    {"partition", &kind.partition},
                                    {"qos", &kind.qos},
                                    {"constraint", &kind.constraint},
                                    {"setup", &kind.setup}}) {
    TRY(read_text(table, key, *target));
  }
  TRY(read_count(table, "nodes", 1, 100'000, kind.nodes));
  TRY(read_count(table, "pilots", 1, 1000, kind.pilots));
  TRY(read_count(table, "retries", 0, 20, kind.retries));
  TRY(read_texts(table, "sbatch_options", kind.sbatch_options));
  const Node* options = table.find("sbatch_options");
  return options == nullptr ? Status() : check_options(kind, options->line);
}

Result<std::vector<Class>> read_classes(const Node& root) {
  Class defaults;
  if (const Node* table = root.find("defaults")) {
    TRY(check_table(*table, "the defaults", kClassKeys));
    TRY(read_class(*table, defaults));
  }
  TRY_ASSIGN(const std::vector<Node> tables, named_tables(root, "classes"));
  std::vector<Class> classes;
  for (const Node& table : tables) {
    TRY(check_table(table, "a class", fmt::format("name {}", kClassKeys)));
    Class kind = defaults;
    TRY(read_text(table, "name", kind.name));
    TRY(read_class(table, kind));
    kind.line = kind.name.empty() ? table.line : table.find("name")->line;
    for (const auto& [key, lacks] : {std::pair("name", kind.name.empty()),
                                     {"memory", kind.guess[Resource::kMemory] == 0},
                                     {"time", kind.guess[Resource::kTime] == 0}}) {
      if (lacks) {
        return fail_at(kind.line, "this class needs a {}", key);
      }
    }
    if (const auto first = std::ranges::find(classes, kind.name, &Class::name);
        first != classes.end()) {
      return fail_at(kind.line, "the class {} is given twice; the first is on line {}",
                     quote(kind.name), first->line);
    }
    classes.push_back(std::move(kind));
  }
  return classes;
}

}  // namespace

Result<Spec> parse_spec(const std::string& path, std::string text, const Glob& glob) {
  TRY_ASSIGN(const Node root, parse_document(path, std::move(text)));
  if (const Node* version = root.find("version");
      version != nullptr && parse_integer(version->text) != kVersion) {
    return fail_at(version->line, "this jobfit reads specs of version {}, not {}", kVersion,
                   quote(version->text));
  }
  TRY(check_table(root, "a spec", "version name defaults classes jobs"));
  Spec spec{.name = clean_text(std::filesystem::path(path).stem().string())};
  TRY(read_text(root, "name", spec.name));
  TRY_ASSIGN(spec.classes, read_classes(root));
  TRY_ASSIGN(const std::vector<Node> entries, named_tables(root, "jobs"));
  std::vector<Draft> drafts;
  for (const Node& entry : entries) {
    TRY(expand(entry, spec.classes, glob, drafts));
  }
  TRY(order_tasks(std::move(drafts), spec));
  return spec;
}

}  // namespace jobfit::campaign
