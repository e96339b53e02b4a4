#include "cli/program.h"

#include <array>

#include "cli/parse.h"

namespace jobfit::cli {
namespace {

/// In the order of the help.
constexpr std::array kCommands = {
    import_command,    //
    sync_command,      //
    export_command,    //
    report_command,    //
    jobs_command,      //
    show_command,      //
    advise_command,    //
    sbatch_command,    //
    run_command,       //
    profile_command,   //
    why_command,       //
    split_command,     //
    tune_command,      //
    emit_command,      //
    digest_command,    //
    site_command,      //
    gpus_command,      //
    train_command,     //
    backtest_command,  //
    serve_command,     //
    login_command,     //
    events_command,    //
    token_command,     //
    audit_command,     //
    backup_command,    //
    doctor_command,    //
};

Result<int> dispatch(std::span<const std::string> words, Console& console) {
  std::vector<Command> commands;
  commands.reserve(kCommands.size());
  for (const auto make : kCommands) {
    commands.push_back(make());
  }
  TRY_ASSIGN(Parsed parsed, parse(commands, words));
  if (parsed.command == nullptr) {
    console.print(parsed.text);
    TRY(console.flush());
    return 0;
  }
  service::Settings settings;
  if (!parsed.command->own_settings) {
    TRY_ASSIGN(settings, settings_for(parsed.arguments));
  }
  Invocation call{std::move(parsed.arguments), std::move(settings), console};
  TRY(parsed.command->run(call));
  TRY(console.flush());
  return call.exit_code;
}

}  // namespace

int run_program(std::span<const std::string> words, Console& console) {
  Result<int> status;
  try {
    status = dispatch(words, console);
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
