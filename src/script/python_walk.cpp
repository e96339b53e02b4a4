#include "script/python_walk.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "script/holes.h"
#include "script/python_values.h"

namespace jobfit::script {
namespace {

struct FileCall {
  Text names;
  Role role;
  /// The place of the argument that is the path; none where it is the object called on.
  std::optional<size_t> place = 0;
};
constexpr auto kFileCalls = std::to_array<FileCall>({
    {"loadtxt genfromtxt fromfile read_csv read_table read_parquet read_feather read_hdf "
     "read_pickle read_excel read_h5ad scan_csv scan_parquet open_dataset loadmat load_npz imread "
     "ImageFolder listdir scandir",
     Role::kInput},
    {"read_text read_bytes iterdir", Role::kInput, std::nullopt},
    {"load read_json connect parse load_from_disk from_pretrained load_svmlight_file",
     Role::kGuess},
    {"save savez savez_compressed savetxt savefig savemat tofile to_csv to_parquet to_feather "
     "to_hdf to_pickle to_json to_excel to_netcdf write_h5ad imwrite save_pretrained makedirs "
     "SummaryWriter",
     Role::kOutput},
    {"save dump", Role::kOutput, 1},
    {"write_text write_bytes mkdir touch", Role::kOutput, std::nullopt},
});
/// Their second argument is a mode.
constexpr Text kOpeners = "open File memmap ZipFile GzipFile AlignmentFile";
constexpr Text kSpawners =
    "system popen fork execv execvp spawnv exec eval __import__ import_module";
constexpr Text kThreadCalls = "Pool ProcessPoolExecutor set_num_threads";
constexpr Text kGpuProbes = "is_available device_count list_physical_devices";
constexpr Text kPythonBranches =
    "if_statement try_statement conditional_expression match_statement while_statement "
    "boolean_operator lambda";
/// A smaller number within a call is more often an axis or an index than a size.
constexpr double kSmallestBareSize = 100;

class Walker {
 public:
  Walker(Survey& survey, const Call& call, const Invocation& settings,
         std::span<const std::string> argv)
      : survey_(survey), call_(call), settings_(settings), values_(call, settings, argv) {}

  PythonFacts over(const PythonSource& source) && {
    for (const PythonModule& module : source.modules) {
      module_ = &module;
      entry_ = &module == &source.modules.back();
      values_.names["__file__"] = module.path.empty() ? anything() : module.path;
      if (survey_.spend(module.tree->text.size() / 256)) {
        visit(*module.tree, {.sure = entry_});
      }
    }
    return std::move(facts_);
  }

 private:
  struct Context {
    bool sure = true;
    bool in_function = false;
  };

  [[nodiscard]] Spot spot(const Node& node) const {
    return module_->name.empty() ? call_.spot : Spot{module_->name, node.line};
  }

  void visit(const Node& node, Context context) {
    const Text type = node.type;
    if (node.children.empty() || type == "string" || !survey_.spend(0)) {
      return;
    }
    if (type == "function_definition") {
      visit_function(node, context);
      return;
    }
    if (type == "if_statement" && node["condition"].text.starts_with("__name__")) {
      if (entry_) {
        visit(node["consequence"], context);
      }
      return;
    }
    if (type == "for_statement" || type == "augmented_assignment") {
      values_.names.erase(std::string(node["left"].text));
    }
    context.sure = context.sure && !listed(kPythonBranches, type);
    for (const Node& child : node.children) {
      visit(child, context);
    }
    if (type == "assignment") {
      assign(node["left"], node["right"], context);
    } else if (type == "call") {
      visit_call(node, context);
    } else if (type == "pair" && entry_ && node["key"].type == "string") {
      add_literal(values_.of(node["key"]), node["value"]);
    }
  }

  void visit_function(const Node& node, Context context) {
    auto outer = values_.names;
    survey_.spend(outer.size() / 16);
    for (const Node* parameter : node["parameters"].parts()) {
      const Node* name = parameter;
      while (!name->children.empty()) {
        name = &name->children.front();
      }
      // click and its like pass each option by its name.
      const Setting* given = settings_.find(setting_name(name->text));
      values_.names[std::string(name->text)] =
          given != nullptr && given->rank >= Rank::kDefault ? given->value : anything();
      add_literal(name->text, (*parameter)["value"]);
    }
    visit(node["body"], {context.sure && node["name"].text == "main", true});
    values_.names = std::move(outer);
  }

  void assign(const Node& left, const Node& right, Context context) {
    if (const auto names = left.parts(), values = right.parts();
        left.type == "pattern_list" && right.type == "expression_list") {
      for (size_t at = 0; at < std::min(names.size(), values.size()); ++at) {
        assign(*names[at], *values[at], context);
      }
    }
    if (left.type != "identifier" || right.type.empty()) {
      return;
    }
    const std::string value = values_.of(right);
    std::string& kept = values_.names.try_emplace(std::string(left.text), value).first->second;
    kept = context.sure || !entry_ || kept == value ? value : anything();
    if (context.in_function) {
      // Zero and one start counters.
      if (entry_ && parse_real(value) > 1) {
        facts_.settings.push_back({setting_name(left.text), value, Role::kPlain, Rank::kLiteral});
      }
    } else if (!left.text.starts_with('_') && (known(value) || looks_like_path(value))) {
      add_setting(left.text, value, entry_ ? Rank::kConstant : Rank::kImported);
    }
  }

  void add_setting(Text name, const std::string& value, Rank rank) {
    const Role role = role_of(name);
    facts_.settings.push_back(
        {setting_name(name), value, role == Role::kInput ? Role::kGuess : role, rank});
  }

  /// A value that stands in place, under a name that says that it matters.
  void add_literal(Text name, const Node& node) {
    if (node.type.empty() || !known(name)) {
      return;
    }
    const std::string value = values_.of(node);
    const bool is_size = parse_real(value) && names_size(name) && !listed("dim dims", name);
    if (is_size || (listed("precision dtype solver kernel", name) && is_plain_word(value))) {
      facts_.settings.push_back({setting_name(name), value, Role::kPlain, Rank::kLiteral});
    }
  }

  void declare(const Node& call) {
    Declared declared;
    std::string name;
    for (const Node* part : call["arguments"].parts()) {
      const std::string word = part->type == "string" ? values_.of(*part) : "";
      if (word.starts_with('-')) {
        declared.spellings += word.substr(0, word.find('/')) + ' ';
      }
      if (!word.empty() && (!name.starts_with("--") || !word.starts_with('-'))) {
        name = word.substr(0, word.find('/'));
      }
    }
    const auto keyword = [&](Text key) { return values_.of(argument(call, std::nullopt, key)); };
    declared.name = setting_name(known(keyword("dest")) ? keyword("dest") : name);
    const Text action = argument(call, std::nullopt, "action").text;
    if (action.find("store_false") != Text::npos) {
      declared.sets = "false";
    } else if (action.find("store_true") != Text::npos || action.ends_with("OptionalAction") ||
               keyword("is_flag") == "true") {
      declared.sets = "true";
    }
    if (const Node& type = argument(call, std::nullopt, "type"); callee(type).starts_with("File")) {
      declared.role =
          values_.of(argument(type, 0, "mode")).starts_with('w') ? Role::kOutput : Role::kGuess;
    } else if (type.text == "int" || type.text == "float") {
      declared.role = Role::kPlain;
    }
    if (const std::string value = declared.sets == "false" ? "true" : keyword("default");
        known(value) || has(value, Hole::kNumber) || looks_like_path(value)) {
      add_setting(declared.name, value, Rank::kDefault);
    }
    facts_.declared.push_back(std::move(declared));
  }

  void add_file(const Node& call, const Node& path, Role role, Context context) {
    const std::string value = values_.of(path);
    if (!is_hole(value) && !parse_real(value) && value != "None") {
      // Code that may never run is no ground for a check.
      const bool doubtful = role == Role::kInput && (!context.sure || !looks_like_path(value));
      facts_.settings.push_back(
          {"", value, doubtful ? Role::kGuess : role, Rank::kLiteral, false, spot(call)});
    } else if (role == Role::kInput && !path.type.empty() && entry_) {
      facts_.opens_unknown = true;
    }
  }

  void visit_files(const Node& call, Text name, Context context) {
    const Node& object = call["function"]["object"];
    if (listed(kOpeners, name)) {
      // As in Path("a").open("w").
      const bool on_path = !object.type.empty() && !is_hole(values_.of(object));
      const Node& mode = argument(call, on_path ? 0 : name == "memmap" ? 2 : 1, "mode");
      const std::string letters = mode.type.empty() ? "r" : values_.of(mode);
      const Role role = letters.find_first_of("wax") != Text::npos ? Role::kOutput
                        : known(letters)                           ? Role::kInput
                                                                   : Role::kGuess;
      add_file(call, on_path ? object : argument(call, 0, "file"), role, context);
    } else if (name == "glob") {
      const std::string pattern = values_.of(argument(call, 0));
      const std::string folder = values_.of(object);
      const auto found = survey_.sources.files.glob(
          call_.folder, is_hole(folder) ? pattern : fmt::format("{}/{}", folder, pattern));
      facts_.opens_unknown = facts_.opens_unknown || !found || found->empty();
      for (const std::string& path : found.value_or(std::vector<std::string>())) {
        facts_.settings.push_back({"", path, Role::kGuess, Rank::kLiteral});
      }
    }
    for (const FileCall& rule : kFileCalls) {
      if (listed(rule.names, name)) {
        const bool loads = name == "load" && listed("np numpy torch joblib", object.text);
        add_file(call, rule.place ? argument(call, rule.place, "root path") : object,
                 loads ? Role::kInput : rule.role, context);
      }
    }
  }

  void visit_argument(const Node& call, Text name, const Node& part, Context context) {
    if (!survey_.spend(0)) {
      return;
    }
    const bool keyed = part.type == "keyword_argument";
    const Text key = part["name"].text;
    const Node& node = keyed ? part["value"] : part;
    if (keyed) {
      add_literal(key, node);
    } else if (node.type == "tuple") {
      for (const Node* inner : node.parts()) {
        visit_argument(call, name, *inner, context);
      }
    }
    const std::string value = values_.of(node);
    const auto number = parse_real(value);
    if (!keyed && entry_ && number >= kSmallestBareSize && node.type != "identifier" &&
        node.type != "attribute" && node.type != "subscript" && !listed("int float print", name)) {
      facts_.settings.push_back({setting_name(name), value, Role::kPlain, Rank::kLiteral});
    }
    const bool counts = keyed ? names_threads(key) || key == "processes" ||
                                    (key == "max_workers" && listed(kThreadCalls, name))
                              : listed(kThreadCalls, name) && &part == &argument(call, 0);
    if (counts && number && entry_ && (context.sure || node.type != "integer")) {
      raise_demand(facts_.threads,
                   {spot(part), fmt::format("{}={}", keyed ? key : name, value), *number});
    }
    if (context.sure && (name == "to" || key == "device") && known(value) &&
        value.starts_with("cuda")) {
      raise_demand(facts_.needs_gpu, {spot(part), fmt::format("the device {}", value)});
    }
  }

  void visit_call(const Node& call, Context context) {
    const Text name = callee(call);
    if (name == "add_argument" || listed("click.option click.argument", call["function"].text)) {
      declare(call);
      return;
    }
    facts_.probes_gpu = facts_.probes_gpu || listed(kGpuProbes, name);
    // A model's eval() takes no argument.
    facts_.spawns = facts_.spawns || name == "fork" ||
                    (listed(kSpawners, name) && !argument(call, 0).type.empty());
    if (name == "cuda" && context.sure) {
      raise_demand(facts_.needs_gpu, {spot(call), ".cuda()"});
    }
    visit_files(call, name, context);
    for (const Node* part : call["arguments"].parts()) {
      visit_argument(call, name, *part, context);
    }
  }

  Survey& survey_;
  const Call& call_;
  const Invocation& settings_;
  PythonValues values_;
  PythonFacts facts_;
  const PythonModule* module_ = nullptr;
  bool entry_ = false;
};

}  // namespace

PythonFacts walk_python(Survey& survey, const Call& call, const PythonSource& source,
                        const Invocation& settings, std::span<const std::string> argv) {
  return Walker(survey, call, settings, argv).over(source);
}

}  // namespace jobfit::script
