#include <algorithm>
#include <array>

#include "base/text.h"
#include "script/arithmetic.h"
#include "script/holes.h"
#include "script/shell.h"

namespace jobfit::script {
namespace {

using Values = Scope::Values;
constexpr size_t kMostTurns = 2'000;

constexpr Text kXargsValued = "-I -n -P -L -d -a -s -E --max-procs --max-args";
constexpr Text kParallelValued =
    "-j -P -n -N -a -S --jobs --joblog --delay --colsep --results --tmpdir --halt --retries "
    "--sshloginfile --slf --wd --workdir --env --timeout --memfree --load";
/// GNU Parallel's replacement strings, as the shell would write them.
constexpr auto kReplacements = std::to_array<std::pair<Text, Text>>({
    {"{}", "$*"},
    {"{.}", "${1%.*}"},
    {"{/}", "${1##*/}"},
    {"{//}", "${1%/*}"},
    {"{/.}", "$(basename ${1%.*})"},
    {"{1}", "${1}"},
    {"{2}", "${2}"},
    {"{3}", "${3}"},
    {"{#}", "$$"},
    {"{%}", "$$"},
});

bool all_told(const Values& values) {
  return std::ranges::none_of(values, [](Text value) {
    return has(value, Hole::kAnything) || value == hole(Hole::kNumber, "seq") ||
           value == hole(Hole::kNumber, "range");
  });
}

/// What stands for the values that are not gone through one by one.
std::string any_of(const Values& values) {
  return hole(!values.empty() && parse_real(values.back()) ? Hole::kNumber : Hole::kAnything,
              "turn");
}

bool replace_all(std::string& text, Text from, Text to) {
  const size_t first = text.find(from);
  for (size_t at = first, done = 0; at != Text::npos && !from.empty() && ++done <= 16;
       at = text.find(from, at + to.size())) {
    text.replace(at, from.size(), to);
  }
  return first != Text::npos;
}

Values items_in(Text text, bool by_line) {
  Values items;
  for (const Text item : by_line ? split(text, '\n') : split_words(text)) {
    if (!item.empty()) {
      items.emplace_back(item);
    }
  }
  return items;
}

/// Takes the options off the front of `words`.
std::map<std::string, std::string> take_loop_options(std::span<const std::string>& words,
                                                     Text valued) {
  std::map<std::string, std::string> options;
  while (!words.empty() && words[0].starts_with('-')) {
    const std::string& word = words[0];
    const bool is_long = word.starts_with("--");
    const std::string name = word.substr(0, is_long ? word.find('=') : 2);
    const bool takes = name == word && listed(valued, name) && words.size() > 1;
    options[name] =
        takes ? words[1] : word.substr(std::min(name.size() + (is_long ? 1 : 0), word.size()));
    words = words.subspan(takes ? 2 : 1);
  }
  return options;
}

}  // namespace

bool Shell::leaves_loop() {
  const Flow flow = flow_;
  flow_ = flow <= Flow::kBreak ? Flow::kOn : flow;
  return flow >= Flow::kBreak || !survey_.spend(1);
}

void Shell::run_each(size_t count, bool count_known,
                     const std::function<void(std::optional<size_t>)>& body) {
  const Within within(*this);
  Manner& manner = context_.manner;
  manner.looped = true;
  manner.times = count_known ? manner.times : std::nullopt;
  for (size_t turn = 0; turn < std::min(count, kMostTurns + 1); ++turn) {
    if (turn == kMostTurns && manner.times) {
      *manner.times *= static_cast<double>(count - turn);
    }
    body(turn < kMostTurns ? std::optional(turn) : std::nullopt);
    if (leaves_loop()) {
      break;
    }
  }
}

void Shell::run_for(const Node& node) {
  const Node& first = node["value"];
  Values values = scope_.values("@");
  if (!first.type.empty()) {
    const auto last =
        std::ranges::find(node.children.rbegin(), node.children.rend(), "value", &Node::field);
    values = expander(node).fields({first.text.begin(), last->text.end()});
  }
  run_each(values.size(), all_told(values), [&](std::optional<size_t> turn) {
    scope_.set(node["variable"].text, turn ? values[*turn] : any_of(values));
    run(node["body"]);
  });
}

void Shell::run_while(const std::function<Truth()>& goes_on, const Way& body) {
  const Within within(*this);
  context_.manner.looped = true;
  const bool outer = std::exchange(may_have_left_, false);
  for (size_t turn = 0;; ++turn) {
    const Truth met = goes_on();
    if (met == false) {
      break;
    }
    if (!met || may_have_left_ || turn == kMostTurns) {
      // The first turn makes holes of the variables that change, and the second reads with them.
      context_.manner.times = std::nullopt;
      for (int pass = 0; pass < 2; ++pass) {
        either([&] { body(), leaves_loop(); }, [] {});
      }
      break;
    }
    body();
    if (leaves_loop()) {
      break;
    }
  }
  may_have_left_ = outer;
}

void Shell::run_counted(const Node& node) {
  Text head = node.text.substr(std::min(node.text.find("((") + 2, node.text.size()));
  const Text start = take_until(head, ';');
  const Text condition = take_until(head, ';');
  const Text step = head.substr(0, head.find("))"));
  const auto work_out = [&](Text text) { return calculate(expander(node).document(text), scope_); };
  work_out(start);
  run_while(
      [&] {
        const auto met = work_out(condition);
        return met ? Truth(*met != 0) : std::nullopt;
      },
      [&] {
        run(node["body"]);
        work_out(step);
      });
}

void Shell::run_xargs(const Call& call) {
  auto words = std::span(call.words).subspan(1);
  auto options = take_loop_options(words, kXargsValued);
  if (const std::string width = options["-P"] + options["--max-procs"];
      !width.empty() && width != "1") {
    survey_.signs.may_use_cpus = true;
    Survey::add_figure(survey_.traits, "ranks", parse_amount(width));
  }
  const std::string mark = options.contains("-i") ? "{}" : options["-I"];
  const Values items = items_in(options.contains("-a") ? anything() : input_text(), !mark.empty());
  const bool singly = !mark.empty() || options["-n"] == "1" || options["-L"] == "1";
  const Within within(*this);
  context_.input = nullptr;
  const auto start = [&](const Values& given) {
    Values command(words.begin(), words.end());
    for (std::string& word : command) {
      replace_all(word, mark, given.empty() ? "" : given.front());
    }
    command.insert(command.end(), mark.empty() ? given.begin() : given.end(), given.end());
    if (!words.empty() && survey_.spend(command.size())) {
      dispatch(call_of(std::move(command), call.spot));
    }
  };
  if (!singly) {
    start(items);
    return;
  }
  run_each(items.size(), all_told(items),
           [&](std::optional<size_t> turn) { start({turn ? items[*turn] : any_of(items)}); });
}

void Shell::run_parallel(const Call& call) {
  auto words = std::span(call.words).subspan(1);
  auto options = take_loop_options(words, kParallelValued);
  survey_.signs.may_use_cpus = survey_.signs.may_use_nodes = true;
  if (const std::string width = options["-j"] + options["--jobs"] + options["-P"]; !width.empty()) {
    Survey::add_figure(survey_.traits, "ranks", parse_amount(width));
  }
  std::string command;
  std::vector<Values> lists;
  bool from_files = false;
  for (const std::string& word : words) {
    if (word.starts_with(":::")) {
      lists.emplace_back();
      from_files = word != ":::";
    } else if (lists.empty()) {
      command += word + ' ';
    } else if (const std::string* text =
                   from_files ? survey_.text_of(survey_.locate(call.folder, word)) : nullptr) {
      lists.back() = items_in(*text, true);
    } else {
      lists.back().push_back(from_files ? anything(word) : word);
    }
  }
  if (lists.empty()) {
    lists = {items_in(
        options.contains("-a") || options.contains("--colsep") ? anything() : input_text(), true)};
  }
  bool placed = false;
  for (const auto& [from, to] : kReplacements) {
    placed = replace_all(command, from, to) || placed;
  }
  size_t count = 1;
  for (const Values& list : lists) {
    count = std::min<size_t>(count * list.size(), kMaxCount);
  }
  const Within within(*this);
  context_.input = nullptr;
  run_each(count, std::ranges::all_of(lists, all_told), [&](std::optional<size_t> turn) {
    in_subshell([&] {
      scope_.arguments.emplace();
      for (size_t rest = turn.value_or(0); const Values& list : lists) {
        scope_.arguments->push_back(turn ? list[rest % list.size()] : any_of(list));
        rest /= list.size();
      }
      run_text(command.empty() ? scope_.arguments->front() : command + (placed ? "" : "$*"),
               call.spot, false);
    });
  });
}

}  // namespace jobfit::script
