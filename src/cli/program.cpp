#include "cli/program.h"

#include "cli/parse.h"

namespace jobfit::cli {
namespace {

Result<int> run_command(std::span<const std::string> words, Console& console) {
  const std::vector<Command> commands = {
      import_command(), export_command(), report_command(),   jobs_command(), show_command(),
      advise_command(), train_command(),  backtest_command(), site_command(),
  };
  TRY_ASSIGN(Parsed parsed, parse(commands, words));
  if (parsed.command == nullptr) {
    console.print(parsed.text);
    TRY(console.flush());
    return 0;
  }
  std::map<std::string, std::string> flags;
  for (const auto& [name, values] : parsed.arguments.flags) {
    flags.emplace(name, values.back());
  }
  TRY_ASSIGN(service::Settings settings, service::load_settings(flags));
  Invocation call{std::move(parsed.arguments), std::move(settings), console};
  TRY(parsed.command->run(call));
  TRY(console.flush());
  return call.exit_code;
}

}  // namespace

int run_program(std::span<const std::string> words, Console& console) {
  Result<int> status;
  try {
    status = run_command(words, console);
  } catch (const std::bad_alloc&) {
    status = fail("out of memory");
  } catch (const std::exception& error) {
    status = fail("internal error: {}", error.what());
  }
  if (status.ok()) {
    return *status;
  }
  console.error(status.error().message);
  return status.error().wrong_usage ? 2 : 1;
}

}  // namespace jobfit::cli
