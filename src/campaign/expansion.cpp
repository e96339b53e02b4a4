#include "campaign/expansion.h"

#include <algorithm>
#include <filesystem>
#include <set>

#include "base/text.h"
#include "campaign/fields.h"
#include "campaign/placeholders.h"
#include "script/letters.h"

namespace jobfit::campaign {
namespace {

constexpr size_t kMostTasks = 200'000;
constexpr size_t kLongestCommand = 64 * kKiB;
constexpr std::array<std::string_view, 3> kOfFiles = {"file", "stem", "dir"};

Error too_many(int64_t line) {
  return fail_at(line, "this makes over {} jobs; let each job do more", format_number(kMostTasks));
}

Result<Texts> values_of(const Node& params, const Node& param) {
  Texts values;
  if (const size_t dots = param.text.find(".."); dots != std::string::npos &&
                                                 all_digits(param.text.substr(0, dots)) &&
                                                 all_digits(param.text.substr(dots + 2))) {
    const auto end = [&](const char* key, std::string text) {
      return Node{Node::Kind::kScalar, param.line, key, std::move(text)};
    };
    return values_of(params, {Node::Kind::kTable,
                              param.line,
                              param.key,
                              "",
                              {end("from", param.text.substr(0, dots)),
                               end("to", param.text.substr(dots + 2))}});
  }
  if (param.kind != Node::Kind::kTable) {
    TRY(read_texts(params, param.key, values));
  } else {
    TRY(check_table(param, "a range", "from to step"));
    int64_t from = 1;
    int64_t to = -kMaxCount;
    int64_t step = 1;
    TRY(read_count(param, "from", -kMaxCount, kMaxCount, from));
    TRY(read_count(param, "to", -kMaxCount, kMaxCount, to));
    TRY(read_count(param, "step", 1, kMaxCount, step));
    const Node* first = param.find("from");
    const size_t width = first != nullptr && first->text.starts_with('0') ? first->text.size() : 1;
    for (int64_t value = from; value <= to && values.size() <= kMostTasks; value += step) {
      values.push_back(fmt::format("{:0{}}", value, width));
    }
  }
  if (values.empty()) {
    return fail_at(param.line,
                   "{} has no values: give a list, or a range such as {{from = 1, to = 10}}",
                   quote(param.key));
  }
  return values;
}

/// A table is every combination of its members' values, and a list is each of its tables in turn.
Result<std::vector<Values>> combinations(const Node& params) {
  std::vector<Values> all(params.kind == Node::Kind::kTable ? 1 : 0);
  if (params.items.empty()) {
    return fail_at(params.line,
                   "params must be a table of names and values, or a list of such tables");
  }
  for (const Node& item : params.items) {
    if (params.kind == Node::Kind::kList) {
      TRY_ASSIGN(std::vector<Values> more, combinations(item));
      std::ranges::move(more, std::back_inserter(all));
      TRY(all.size() > kMostTasks ? too_many(item.line) : Status());
      continue;
    }
    if (!script::is_variable_name(item.key)) {
      return fail_at(item.line, "{} cannot name a parameter: use letters, digits and _",
                     quote(item.key));
    }
    TRY_ASSIGN(const Texts values, values_of(params, item));
    TRY(all.size() * values.size() > kMostTasks ? too_many(item.line) : Status());
    std::vector<Values> wider;
    for (const Values& before : all) {
      for (const std::string& value : values) {
        wider.emplace_back(before).emplace_back(item.key, value);
      }
    }
    all = std::move(wider);
  }
  return all;
}

/// "a" for "data/a.fq.gz".
std::string stem_of(std::filesystem::path file) {
  if (std::ranges::count(split_words(".gz .bz2 .xz .zst"), file.extension().string()) > 0) {
    file = file.stem();
  }
  return file.stem();
}

class Entry {
 public:
  Entry(const Node& table, std::vector<Draft>& drafts) : table_(table), drafts_(drafts) {}

  Status read(const std::vector<Class>& classes) {
    std::string kind = classes.size() == 1 ? classes.front().name : "";
    TRY(read_text(table_, "class", kind));
    const auto found = std::ranges::find(classes, kind, &Class::name);
    if (found == classes.end()) {
      std::vector<std::string_view> names(classes.size());
      std::ranges::transform(classes, names.begin(),
                             [](const Class& each) -> std::string_view { return each.name; });
      return fail_at(line_of("class"), "{}{}",
                     kind.empty() ? "this job needs a class" : "there is no class " + quote(kind),
                     hint(kind, names));
    }
    pattern_ = {.task = {.kind = static_cast<size_t>(found - classes.begin())},
                .entry = kind,
                .line = line_of("name"),
                .after_line = line_of("after")};
    TRY(read_text(table_, "name", pattern_.entry));
    TRY(read_text(table_, "command", pattern_.task.command));
    TRY(read_texts(table_, "inputs", pattern_.task.inputs));
    TRY(read_texts(table_, "after", pattern_.after));
    return trim(pattern_.task.command).empty()
               ? fail_at(line_of("command"), "this job needs a command")
               : Status();
  }

  Status add_files(const Values& values, const Glob& glob) {
    std::string pattern;
    TRY(read_text(table_, "glob", pattern));
    TRY_ASSIGN(pattern, fill_text(pattern, values).within(place("glob")));
    TRY_ASSIGN(const Texts files, glob(pattern).within(place("glob")));
    if (files.empty()) {
      return fail_at(line_of("glob"), "no file matches {}; paths count from the spec's folder",
                     quote(pattern));
    }
    for (const auto& [name, value] : values) {
      if (std::ranges::count(kOfFiles, name) > 0) {
        return fail_at(line_of("params"), "the glob gives {{{}}}, so name this parameter otherwise",
                       name);
      }
    }
    const auto uses = [&](const char* name) {
      return pattern_.task.command.find(name) != std::string::npos;
    };
    for (std::set<std::string> stems; const std::string& file : files) {
      if (uses("{stem}") && !uses("{dir}") && !stems.insert(stem_of(file)).second) {
        return fail_at(
            line_of("glob"),
            "two files have the stem {}, so their jobs may write the same file: use {{dir}} too",
            quote(stem_of(file)));
      }
      const std::string folder = std::filesystem::path(file).parent_path();
      Values more = values;
      more.insert(
          more.end(),
          {{"file", file}, {"stem", stem_of(file)}, {"dir", folder.empty() ? "." : folder}});
      TRY(add(more, values.size() + 1));
      Texts& inputs = drafts_.back().task.inputs;
      if (std::ranges::count(inputs, file) == 0) {
        inputs.push_back(file);
      }
    }
    return {};
  }

  /// The first `telling` values tell it from the entry's other tasks.
  Status add(const Values& values, size_t telling) {
    TRY(drafts_.size() >= kMostTasks ? too_many(table_.line) : Status());
    Draft draft = pattern_;
    Task& task = draft.task;
    TRY_ASSIGN(task.name, fill_text(draft.entry, values).within(place("name")));
    if (task.name == draft.entry) {
      for (const auto& [name, value] : std::span(values).first(telling)) {
        task.name += '-' + value;
      }
    }
    TRY_ASSIGN(task.command, fill_command(task.command, values).within(place("command")));
    if (task.command.size() > kLongestCommand) {
      return fail_at(line_of("command"), "this command is over 64K long: put it in a script");
    }
    for (const auto& [key, texts] : {std::pair("inputs", &task.inputs), {"after", &draft.after}}) {
      for (std::string& text : *texts) {
        TRY_ASSIGN(text, fill_text(text, values).within(place(key)));
      }
    }
    drafts_.push_back(std::move(draft));
    return {};
  }

 private:
  [[nodiscard]] int64_t line_of(std::string_view key) const {
    const Node* node = table_.find(key);
    return node == nullptr ? table_.line : node->line;
  }
  [[nodiscard]] std::string place(std::string_view key) const {
    return fmt::format("line {}", line_of(key));
  }

  const Node& table_;
  std::vector<Draft>& drafts_;
  Draft pattern_;
};

}  // namespace

Status expand(const Node& entry, const std::vector<Class>& classes, const Glob& glob,
              std::vector<Draft>& drafts) {
  TRY(check_table(entry, "a job", "name class command inputs after params glob"));
  Entry reader(entry, drafts);
  TRY(reader.read(classes));
  std::vector<Values> all(1);
  if (const Node* params = entry.find("params")) {
    TRY_ASSIGN(all, combinations(*params));
  }
  for (const Values& values : all) {
    TRY(entry.find("glob") != nullptr ? reader.add_files(values, glob)
                                      : reader.add(values, values.size()));
  }
  return {};
}

}  // namespace jobfit::campaign
