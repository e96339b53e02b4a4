#include "script/printing.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "script/arguments.h"
#include "script/holes.h"
#include "script/lists.h"

namespace jobfit::script {
namespace {

using Lines = std::vector<Text>;
using Printed = std::optional<std::string>;
constexpr int64_t kLongestSequence = 10'000;

/// A small command with its arguments taken apart.
struct Small {
  Survey& survey;
  const Call& call;
  const std::string& input;
  std::multimap<std::string, std::string> options;
  std::vector<std::string> operands;

  [[nodiscard]] std::string option(const std::string& name, const char* absent) const {
    return options.contains(name) ? options.find(name)->second : absent;
  }

  /// Of the file that is the operand at `place` or, if there is none, of its standard input.
  [[nodiscard]] std::optional<Lines> lines(size_t place) const {
    const std::string* text = place >= operands.size()
                                  ? &input
                                  : survey.text_of(survey.locate(call.folder, operands[place]));
    if (text == nullptr || operands.size() > place + 1 || !survey.spend(text->size() / 512) ||
        has(*text, Hole::kAnything)) {
      return std::nullopt;
    }
    Lines all = split(*text, '\n');
    all.resize(all.size() - (all.back().empty() ? 1 : 0));
    return all;
  }
};

template <class Range>
std::string as_lines(const Range& lines) {
  std::string text;
  for (const auto& line : lines) {
    text.append(line) += '\n';
  }
  return text;
}

Printed some_lines(const std::optional<Lines>& lines, std::optional<int64_t> from,
                   std::optional<int64_t> to) {
  if (!lines || !from || !to) {
    return std::nullopt;
  }
  const int64_t first = std::clamp<int64_t>(*from, 1, std::ssize(*lines) + 1) - 1;
  return as_lines(
      std::span(*lines).subspan(first, std::clamp(*to, first, std::ssize(*lines)) - first));
}

Printed print_cat(const Small& small) {
  return some_lines(small.lines(0), 1, kMaxCount);
}

Printed print_end(const Small& small) {
  const auto lines = small.lines(0);
  const std::string word =
      small.options.contains("level") ? small.option("level", "") : small.option("-n", "10");
  const bool skips = word.starts_with('+');
  const auto count = parse_digits(word.substr(skips ? 1 : 0));
  if (!lines || !count || small.options.contains("-c")) {
    return std::nullopt;
  }
  return small.call.words[0].ends_with("head")
             ? some_lines(lines, 1, count)
             : some_lines(lines, skips ? *count : std::ssize(*lines) - *count + 1, kMaxCount);
}

Printed print_sed(const Small& small) {
  std::string program = small.operands.empty() ? "" : small.operands[0];
  std::erase(program, ' ');
  const size_t digits = std::min(program.find_first_not_of("0123456789"), program.size());
  const auto line = parse_digits(program.substr(0, digits));
  return listed(small.options.contains("-n") ? "p {p;q} {p;q;}" : "q;d !d", program.substr(digits))
             ? some_lines(small.lines(1), line, line)
             : std::nullopt;
}

/// Only programs of the form `$1 == 3 {print $2}`, where either part may be missing.
Printed print_awk(const Small& small) {
  std::map<std::string, std::string, std::less<>> variables;
  for (const auto& [name, value] : small.options) {
    if (Text rest = value; name == "-v") {
      const Text key = take_until(rest, '=');
      variables.emplace(key, rest);
    }
  }
  std::string program = small.operands.empty() ? "?" : small.operands[0];
  std::erase_if(program, [](char c) { return c == ' ' || c == ';'; });
  Text action = program;
  const Text test = take_until(action, '{');
  action = action.substr(0, std::min(action.find("exit}"), action.find('}')));
  const size_t sign = test.find("==");
  const auto lines = small.lines(1);
  const std::string separator = small.option("-F", "");
  if (!lines || (!test.empty() && sign == Text::npos) || separator.size() > 2 ||
      (!action.empty() && !action.starts_with("print"))) {
    return std::nullopt;
  }
  std::string text;
  for (size_t number = 1; number <= lines->size(); ++number) {
    const Text line = (*lines)[number - 1];
    const auto term = [&](Text word) -> Printed {
      if (const auto place = word.starts_with('$') ? parse_digits(word.substr(1)) : std::nullopt) {
        const Lines cells = separator.empty()
                                ? split_words(line)
                                : split(line, separator == "\\t" ? '\t' : separator[0]);
        return std::string(place == 0                    ? line
                           : *place <= std::ssize(cells) ? cells[*place - 1]
                                                         : "");
      }
      const auto found = variables.find(word);
      return word == "NR" || word == "FNR"                      ? std::to_string(number)
             : all_digits(word)                                 ? std::string(word)
             : found != variables.end() && known(found->second) ? Printed(found->second)
                                                                : std::nullopt;
    };
    const Printed left = test.empty() ? "" : term(test.substr(0, sign));
    const Printed right = test.empty() ? "" : term(test.substr(sign + 2));
    const Printed shown = term(action.size() > 5 ? action.substr(5) : "$0");
    if (!left || !right || !shown || !small.survey.spend(0)) {
      return std::nullopt;
    }
    text += left == right ? *shown + '\n' : "";
  }
  return text;
}

Printed print_cut(const Small& small) {
  const auto lines = small.lines(0);
  const auto place = parse_digits(small.option("-f", ""));
  const std::string separator = small.option("-d", "\t");
  if (!lines || place < 1 || separator.size() != 1) {
    return std::nullopt;
  }
  Lines picked;
  for (const Text line : *lines) {
    const Lines cells = split(line, separator[0]);
    picked.push_back(cells.size() == 1             ? line
                     : *place <= std::ssize(cells) ? cells[*place - 1]
                                                   : "");
  }
  return as_lines(picked);
}

Printed print_sort(const Small& small) {
  auto lines = small.options.empty() ? small.lines(0) : std::nullopt;
  if (!lines) {
    return std::nullopt;
  }
  std::ranges::sort(*lines);
  return as_lines(*lines);
}

Printed print_wc(const Small& small) {
  const auto lines =
      small.options.contains("-l") && small.operands.empty() ? small.lines(0) : std::nullopt;
  return lines ? std::to_string(lines->size()) : hole(Hole::kNumber, join(small.call.words, " "));
}

Printed print_seq(const Small& small) {
  const auto& words = small.operands;
  const auto first = words.size() > 1 ? parse_digits(words[0]) : 1;
  const auto step = words.size() > 2 ? parse_digits(words[1]) : 1;
  const auto last = words.empty() ? std::nullopt : parse_digits(words.back());
  if (!first || step < 1 || !last || (*last - *first) / *step > kLongestSequence ||
      small.options.size() > small.options.count("-w")) {
    return hole(Hole::kNumber, "seq");
  }
  std::string text;
  for (int64_t number = *first; number <= *last && small.survey.spend(1); number += *step) {
    text +=
        fmt::format("{:0{}}\n", number, small.options.empty() ? 1 : std::to_string(*last).size());
  }
  return text;
}

Printed print_ls(const Small& small) {
  if (small.operands.empty() || std::ranges::any_of(small.options, [](const auto& option) {
        return option.first != "-d" && option.first != "level";
      })) {
    return std::nullopt;
  }
  const std::string path = small.survey.locate(small.call.folder, small.operands[0]);
  const FileKind kind = small.survey.sources.files.facts(path).kind;
  if (kind == FileKind::kRegular || (kind == FileKind::kFolder && small.options.contains("-d"))) {
    return as_lines(small.operands);
  }
  const auto names = kind == FileKind::kFolder && small.operands.size() == 1
                         ? small.survey.sources.files.glob(path, "*")
                         : std::nullopt;
  return names && small.survey.spend(names->size() / 8) ? Printed(as_lines(*names)) : std::nullopt;
}

/// Only `find FOLDER [-maxdepth 1] [-type f] [-name PATTERN]`.
Printed print_find(const Small& small) {
  std::map<std::string, std::string> tests = {{"-name", "*"}, {"-type", "f"}, {"-maxdepth", ""}};
  const auto& words = small.call.words;
  for (size_t at = 2; at + 1 < words.size(); at += 2) {
    tests[words[at]] = words[at + 1];
  }
  if (words.size() < 4 || words.size() % 2 != 0 || tests.size() > 3 || tests["-type"] != "f" ||
      (!tests["-maxdepth"].empty() && tests["-maxdepth"] != "1") || !known(tests["-name"])) {
    return std::nullopt;
  }
  const std::string folder = small.survey.locate(small.call.folder, words[1]);
  const auto* listing = small.survey.sources.files.below(folder);
  if (listing == nullptr || !small.survey.spend(listing->size() / 8)) {
    return std::nullopt;
  }
  std::string text;
  for (const auto& [path, facts] : *listing) {
    if (matches(tests["-name"], std::string(base_name(path))) &&
        (tests["-maxdepth"].empty() || folder_name(path) == folder)) {
      text += words[1] + path.substr(folder.size()) + '\n';
    }
  }
  return text;
}

Printed print_echo(const Small& small) {
  const auto words = std::span(small.call.words).subspan(1);
  return join(words.subspan(!words.empty() && listed("-n -e", words[0]) ? 1 : 0), " ") + '\n';
}

/// Only %s, %d and %03d, and \n.
Printed print_printf(const Small& small) {
  const auto& words = small.call.words;
  std::string text;
  size_t next = 2;
  for (size_t before = 0;
       words.size() > 1 && next > before && (before == 0 || next < words.size());) {
    before = next;
    for (Text form = words[1]; !form.empty() && small.survey.spend(0);) {
      const bool pads = form.size() > 3 && form.starts_with("%0") && is_digit(form[2]);
      const size_t length = pads ? 4 : form[0] == '%' || form[0] == '\\' ? 2 : 1;
      const Text piece = form.substr(0, length);
      form.remove_prefix(piece.size());
      if (length == 1 || piece == "\\n") {
        text += length == 1 ? piece : "\n";
      } else if (piece[0] == '%' && listed("s d", piece.substr(piece.size() - 1)) &&
                 next < words.size()) {
        text += fmt::format("{:0>{}}", words[next++], pads ? piece[2] - '0' : 0);
      } else {
        return std::nullopt;
      }
    }
    small.survey.spend(words[1].size() / 32);
  }
  return text;
}

Printed print_path(const Small& small) {
  const Text name = base_name(small.call.words[0]);
  const std::string word = small.operands.empty() ? "." : small.operands[0];
  if (name != "basename" && name != "dirname") {
    return path_from(small.call.folder, word);
  }
  Text part = name == "dirname" ? folder_name(word) : base_name(word);
  const std::string ending = small.operands.size() > 1 ? small.operands[1] : small.option("-s", "");
  part.remove_suffix(part.ends_with(ending) ? ending.size() : 0);
  return has(base_name(word), Hole::kAnything) ? std::nullopt : Printed(part);
}

Printed print_fresh(const Small& small) {
  const bool is_path = small.call.words[0].ends_with("mktemp");
  return (is_path ? "/tmp/" : "") + hole(Hole::kFresh, std::to_string(small.call.spot.line));
}

Printed print_nproc(const Small& small) {
  return small.call.variable("SLURM_CPUS_PER_TASK").value_or(hole(Hole::kNumber, "nproc"));
}

struct Printer {
  Text names;
  /// The letters that take a value.
  Text valued;
  Printed (*print)(const Small&);
};
constexpr auto kPrinters = std::to_array<Printer>({
    {"echo", "", print_echo},
    {"printf", "", print_printf},
    {"cat", "", print_cat},
    {"head tail", "nc", print_end},
    {"sed", "", print_sed},
    {"awk gawk", "Fv", print_awk},
    {"cut", "df", print_cut},
    {"sort", "", print_sort},
    {"wc", "", print_wc},
    {"seq", "fs", print_seq},
    {"ls", "", print_ls},
    {"find", "", print_find},
    {"basename dirname realpath readlink pwd", "s", print_path},
    {"mktemp date hostname uuidgen", "", print_fresh},
    {"nproc", "", print_nproc},
});

}  // namespace

Printed printed_by(Survey& survey, const Call& call, const std::string& input) {
  const auto* printer = std::ranges::find_if(
      kPrinters, [&](const Printer& each) { return listed(each.names, base_name(call.words[0])); });
  if (printer == kPrinters.end()) {
    return std::nullopt;
  }
  Small small{survey, call, input};
  const Tool letters{.valued = printer->valued};
  for (Argument& argument : split_arguments(std::span(call.words).subspan(1), &letters)) {
    if (argument.name.starts_with('-') || argument.name == "level") {
      small.options.emplace(argument.name, argument.value.value_or(""));
    } else {
      small.operands.push_back(argument.name + (argument.name.empty() ? "" : "=") +
                               *argument.value);
    }
  }
  return printer->print(small).value_or(anything(join(call.words, " ") + input));
}

}  // namespace jobfit::script
