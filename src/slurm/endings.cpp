#include "slurm/endings.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "slurm/queue_cells.h"
#include "slurm/tables.h"

namespace jobfit::slurm {
namespace {

using Values = std::map<Text, Text>;

/// "1:0".
void read_exit(Text cell, std::optional<int64_t>& code, std::optional<int64_t>& signal) {
  code = parse_integer(take_until(cell, ':'));
  signal = parse_integer(cell);
}

void read_paths(Values& values, Ending& ending) {
  ending.work_dir = values["WorkDir"];
  ending.output = values["StdOut"];
  ending.errors = values["StdErr"];
}

Ending controller_ending(Values& values) {
  Ending ending;
  Job& job = ending.job;
  job.raw_id = values["JobId"];
  job.id = values.contains("ArrayTaskId")
               ? fmt::format("{}_{}", values["ArrayJobId"], values["ArrayTaskId"])
           : values.contains("HetJobOffset")
               ? fmt::format("{}+{}", values["HetJobId"], values["HetJobOffset"])
               : job.raw_id;
  job.node_list = text_of(values["NodeList"]);
  read_exit(values["ExitCode"], job.exit_code, job.exit_signal);
  read_paths(values, ending);
  return ending;
}

}  // namespace

Result<std::vector<Ending>> read_controller_endings(const Client& client, Text id) {
  TRY_ASSIGN(const std::string output, client.run({"scontrol", "show", "job", std::string(id)}));
  std::vector<Values> records;
  for (const Text line : split(output, '\n')) {
    if (line.starts_with("JobId=")) {
      records.emplace_back();
    }
    Text rest = trim(line);
    const Text key = take_until(rest, '=');
    if (records.empty()) {
      continue;
    }
    // A path has a line to itself, and may hold spaces.
    if (key == "WorkDir" || key == "StdOut" || key == "StdErr") {
      records.back().emplace(key, rest);
      continue;
    }
    for (Text word : split_words(line.substr(0, line.find(" JobName=")))) {
      const Text name = take_until(word, '=');
      records.back().emplace(name, word);
    }
  }
  std::vector<Ending> endings;
  std::ranges::transform(records, std::back_inserter(endings), controller_ending);
  return endings;
}

Result<std::vector<Ending>> read_accounted_endings(const Client& client,
                                                   std::span<const std::string> ids) {
  constexpr auto kWanted = std::to_array<Text>(
      {"JobID", "State", "ExitCode", "Submit", "End", "WorkDir", "StdOut", "StdErr", "FailedNode"});
  TRY_ASSIGN(const Words columns, known_sacct_columns(client, kWanted));
  std::vector<Ending> endings;
  TRY(read_sacct_rows(client, {"sacct", "--jobs=" + join(ids, ",")}, columns, [&](Row row) {
    Values values;
    for (size_t place = 0; place < row.size(); ++place) {
      values.emplace(columns[place], row[place]);
    }
    Text step = values["JobID"];
    const Text id = take_until(step, '.');
    const State state = parse_state(values["State"]).value_or(State::kUnknown);
    if (step.empty()) {
      Ending& ending = endings.emplace_back();
      ending.job = {.id = std::string(id),
                    .submit = time_of(values["Submit"]),
                    .end = time_of(values["End"]),
                    .state = state};
      ending.failed_node = text_of(values["FailedNode"]);
      read_paths(values, ending);
    } else if (!endings.empty() && endings.back().job.id == id && is_failure(state)) {
      insight::StepEnd& end =
          endings.back().steps.emplace_back(insight::StepEnd{text_of(step), state});
      read_exit(values["ExitCode"], end.exit_code, end.exit_signal);
    }
    return Status();
  }));
  return endings;
}

std::string expand_log_name(Text pattern, const Job& job, Text node) {
  std::string name;
  // A backslash anywhere turns all patterns off.
  if (pattern.find('\\') != Text::npos) {
    std::ranges::remove_copy(pattern, std::back_inserter(name), '\\');
    return name;
  }
  const Text number = job.raw_id.empty() ? job.id : job.raw_id;
  const Text array = array_of(job.id);
  const Text index = array.empty() ? "4294967294" : Text(job.id).substr(array.size() + 1);
  const std::map<char, Text> values = {{'%', "%"},
                                       {'A', array.empty() ? number : array},
                                       {'a', index},
                                       {'b', index.substr(index.size() - 1)},
                                       {'J', number},
                                       {'j', number},
                                       {'N', node},
                                       {'n', "0"},
                                       {'s', "batch"},
                                       {'t', "0"},
                                       {'u', job.request.user},
                                       {'x', job.request.name}};
  while (pattern.find('%') != Text::npos) {
    name += take_until(pattern, '%');
    const Text digits = pattern.substr(0, pattern.find_first_not_of("0123456789"));
    const auto value =
        digits.size() < pattern.size() ? values.find(pattern[digits.size()]) : values.end();
    if (value == values.end()) {
      name += '%';
      continue;
    }
    const bool padded = Text("%Nsux").find(value->first) == Text::npos;
    name += fmt::format("{:0>{}}", value->second,
                        padded ? std::min<int64_t>(parse_integer(digits).value_or(0), 10) : 0);
    pattern.remove_prefix(digits.size() + 1);
  }
  return name + std::string(pattern);
}

}  // namespace jobfit::slurm
