#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cli/console.h"
#include "service/api_client.h"

namespace jobfit::cli {

struct Flag {
  /// Without dashes.
  std::string_view name;
  /// What its value is called in the help; empty for a switch.
  std::string_view value;
  std::string_view help;
  /// Another spelling, as "-o".
  std::string_view letter = {};
};

/// What was given on the command line.
struct Arguments {
  std::map<std::string, std::vector<std::string>, std::less<>> flags;
  std::vector<std::string> operands;

  [[nodiscard]] bool has(std::string_view flag) const { return flags.contains(flag); }
  /// The last value given.
  [[nodiscard]] std::optional<std::string> value(std::string_view flag) const;
  /// Every value given, those joined by commas apart.
  [[nodiscard]] std::vector<std::string> list(std::string_view flag) const;
  /// A whole number of at least 0.
  [[nodiscard]] Result<size_t> count(std::string_view flag, size_t otherwise) const;
  /// The place of the flag's value among `choices`; 0 if it is not given.
  [[nodiscard]] Result<size_t> choice(std::string_view flag,
                                      std::span<const std::string_view> choices) const;
};

Result<service::Settings> settings_for(const Arguments& arguments);

struct Invocation {
  Arguments arguments;
  service::Settings settings;
  Console& console;
  /// The program's exit code, if the command returns no error.
  int exit_code = 0;

  [[nodiscard]] bool json() const { return arguments.has("json"); }
  [[nodiscard]] bool csv() const { return arguments.has("csv"); }
  /// For a command that works on the store itself, and so is refused with a server.
  [[nodiscard]] Result<store::Store> open_store(store::Store::IfAbsent if_absent) const;
  [[nodiscard]] Result<service::Api> api(
      store::Store::IfAbsent if_absent = store::Store::IfAbsent::kPretend) const;
  /// The same, with a warning if a local store has no jobs.
  [[nodiscard]] Result<service::Api> history() const;
};

struct Command {
  enum class Operands {
    kNone,
    kOne,
    kAny,
    kAtLeastOne,
    /// sbatch's own options and arguments, which come as operands, untouched.
    kSbatch,
    /// A command to run: all after "--", or from the first operand on, untouched.
    kCommand,
  };

  std::string_view name;
  std::string_view summary;
  Operands operands = Operands::kNone;
  std::string_view operand_name;
  std::vector<Flag> flags;
  std::string_view examples;
  Status (*run)(Invocation& call) = nullptr;
  /// It must run even with bad settings, so it gets the defaults and calls settings_for() itself.
  bool own_settings = false;
};

Command advise_command();
Command audit_command();
Command backtest_command();
Command backup_command();
Command digest_command();
Command doctor_command();
Command emit_command();
Command events_command();
Command export_command();
Command gpus_command();
Command import_command();
Command jobs_command();
Command login_command();
Command profile_command();
Command report_command();
Command run_command();
Command sbatch_command();
Command serve_command();
Command show_command();
Command site_command();
Command split_command();
Command sync_command();
Command token_command();
Command train_command();
Command tune_command();
Command why_command();

}  // namespace jobfit::cli
