#include "service/split_question.h"

#include "base/text.h"
#include "service/body.h"

namespace jobfit::service {
namespace {

/// With these, one request cannot keep a server busy.
constexpr int64_t kMostAskedEntries = 10'000;

Json stages_json(const std::vector<Stage>& stages) {
  Json list = Json::array();
  for (const Stage& stage : stages) {
    list.push_back({{"names", stage.names},
                    {"threads", figure(stage.threads)},
                    {"scales", stage.scales},
                    {"minor", stage.minor}});
  }
  return list;
}

Status read_stages(BodyReader& owner, std::vector<Stage>& stages, int64_t& entries) {
  std::vector<BodyReader> readers;
  owner.read("programs", readers);
  for (BodyReader& reader : readers) {
    Stage& stage = stages.emplace_back();
    reader.read("names", stage.names);
    reader.read("threads", stage.threads);
    reader.read("scales", stage.scales);
    reader.read("minor", stage.minor);
    TRY(reader.status());
    stage.threads = stage.threads > 0 ? stage.threads : std::nullopt;
    entries += 1 + std::ssize(stage.names);
  }
  if (++entries > kMostAskedEntries) {
    return misuse("the script has more than {} commands and names", kMostAskedEntries);
  }
  return owner.status();
}

}  // namespace

std::string split_request(const SplitQuestion& question) {
  Json commands = Json::array();
  for (const Statement& each : question.outline.statements) {
    commands.push_back({{"line", each.line},
                        {"programs", stages_json(each.programs)},
                        {"holds_cpus", each.holds_cpus},
                        {"holds_memory", each.holds_memory},
                        {"holds_gpus", each.holds_gpus},
                        {"bond", text(clean_text(each.bond))}});
  }
  Json pipes = Json::array();
  for (const Pipeline& pipe : question.outline.pipes) {
    pipes.push_back({{"line", pipe.line}, {"programs", stages_json(pipe.stages)}});
  }
  return compact({{"commands", std::move(commands)},
                  {"pipes", std::move(pipes)},
                  {"stays_in_partition", question.stays_in_partition},
                  {"min_saving_percent", question.min_saving_percent}});
}

Result<SplitQuestion> split_question_in(std::string_view body) {
  TRY_ASSIGN(BodyReader reader, BodyReader::of(body));
  SplitQuestion question;
  std::vector<BodyReader> commands;
  std::vector<BodyReader> pipes;
  reader.read("commands", commands);
  reader.read("pipes", pipes);
  reader.read("stays_in_partition", question.stays_in_partition);
  reader.read("min_saving_percent", question.min_saving_percent);
  TRY(reader.status());
  int64_t entries = 0;
  for (BodyReader& command : commands) {
    Statement& statement = question.outline.statements.emplace_back();
    command.read("line", statement.line);
    command.read("holds_cpus", statement.holds_cpus);
    command.read("holds_memory", statement.holds_memory);
    command.read("holds_gpus", statement.holds_gpus);
    command.read("bond", statement.bond);
    TRY(read_stages(command, statement.programs, entries));
  }
  for (BodyReader& each : pipes) {
    Pipeline& pipe = question.outline.pipes.emplace_back();
    each.read("line", pipe.line);
    TRY(read_stages(each, pipe.stages, entries));
  }
  return question;
}

}  // namespace jobfit::service
