#include "script/python_source.h"

#include <algorithm>

#include "script/holes.h"

namespace jobfit::script {
namespace {

constexpr size_t kMostModules = 32;
constexpr size_t kMostSourceBytes = 192 * kKiB;

bool is_literal(const Node& node) {
  return listed("integer float string concatenated_string true false none", node.type) ||
         // A shell variable whose value is unknown stands where a literal would.
         (node.type == "identifier" && !known(node.text)) ||
         (node.type == "unary_operator" && is_literal(node["argument"]));
}

class Gatherer {
 public:
  Gatherer(Survey& survey, std::span<const std::string> roots, std::string_view working_folder)
      : survey_(survey), roots_(roots), working_folder_(working_folder) {}

  PythonSource from(const PythonModule& entry) && {
    seen_.insert(entry.path);
    add(entry);
    source_.digest = digest_.value();
    return std::move(source_);
  }

 private:
  void add(const PythonModule& module) {
    visit(*module.tree, module);
    survey_.ledger.code.insert(module.path);
    source_.modules.push_back(module);
  }

  void visit(const Node& node, const PythonModule& module) {
    const bool is_note = node.type == "expression_statement" && node.children.size() == 1 &&
                         is_literal(node.children.front());
    if (is_note || listed("comment , line_continuation ;", node.type)) {
      return;
    }
    if (is_literal(node)) {
      digest_ = digest_.with("literal");
      return;
    }
    digest_ = digest_.with(node.type == "identifier" ? node.text : node.type);
    for (const Node& child : node.children) {
      visit(child, module);
    }
    digest_ = digest_.with(0);
    if (node.type == "import_statement" || node.type == "import_from_statement") {
      follow(node, module);
    }
  }

  void follow(const Node& statement, const PythonModule& module) {
    std::string_view from = statement["module_name"].text;
    const size_t dots = std::min(from.find_first_not_of('.'), from.size());
    from.remove_prefix(dots);
    std::string package = module.path;
    for (size_t up = 0; up < dots; ++up) {
      package = path_from(package, "..");
    }
    const auto roots = dots > 0 ? std::span<const std::string>(&package, 1) : roots_;
    const bool from_local = !from.empty() && import_local(roots, from);
    for (const Node& child : statement.children) {
      if (child.field != "name" && child.type != "wildcard_import") {
        continue;
      }
      const auto name = child.type == "aliased_import" ? child["name"].text : child.text;
      const std::string whole = from.empty() ? std::string(name) : fmt::format("{}.{}", from, name);
      if (!import_local(roots, whole) && !from_local && dots == 0) {
        source_.packages.insert(whole.substr(0, whole.find('.')));
      }
    }
  }

  bool import_local(std::span<const std::string> roots, std::string_view name) {
    const std::string path = find_module(survey_, roots, name);
    if (path.empty() || !seen_.insert(path).second) {
      return !path.empty();
    }
    const std::string* text = seen_.size() <= kMostModules ? survey_.text_of(path) : nullptr;
    const bool fits = text != nullptr && (bytes_ += text->size()) <= kMostSourceBytes;
    if (const Node* tree = fits ? survey_.sources.trees.parse(Language::kPython, *text) : nullptr) {
      const bool near = is_within(path, working_folder_) && working_folder_.size() > 1;
      add({near ? path.substr(working_folder_.size() + 1) : path, path, tree});
    } else {
      source_.whole = false;
    }
    return true;
  }

  Survey& survey_;
  std::span<const std::string> roots_;
  std::string_view working_folder_;
  PythonSource source_;
  Hash digest_;
  std::set<std::string> seen_;
  size_t bytes_ = 0;
};

}  // namespace

std::string find_module(Survey& survey, std::span<const std::string> roots, std::string_view name) {
  std::string relative(name);
  std::ranges::replace(relative, '.', '/');
  for (const std::string& root : roots) {
    for (const char* ending : {".py", "/__init__.py"}) {
      std::string path = survey.locate(root, relative + ending);
      if (survey.ledger.written.contains(path) ||
          survey.sources.files.facts(path).kind == FileKind::kRegular) {
        return path;
      }
    }
  }
  return "";
}

PythonSource gather_python(Survey& survey, const PythonModule& entry,
                           std::span<const std::string> roots, std::string_view working_folder) {
  return Gatherer(survey, roots, working_folder).from(entry);
}

}  // namespace jobfit::script
