#include "store/backup.h"

#include "base/text.h"
#include "cli/command.h"
#include "service/json.h"

namespace jobfit::cli {
namespace {

Status run_backup(Invocation& call) {
  const std::string& path = call.arguments.operands.front();
  if (path.empty() || path == "-") {
    return misuse("name a file for the backup: it cannot go to standard output");
  }
  // Where no store is named, this says why, and opens none.
  if (!call.settings.server.empty() || call.settings.db.empty()) {
    TRY(call.open_store(store::Store::IfAbsent::kPretend));
  }
  TRY_ASSIGN(const store::Backup backup, store::back_up(call.settings.db, path));
  if (call.json()) {
    call.console.print(service::finish({{"file", clean_text(path)},
                                        {"size_bytes", backup.size.count()},
                                        {"schema_version", backup.schema_version}}));
  } else {
    call.console.print(fmt::format("{}: {}, schema version {}\n", printable(path),
                                   format_size(backup.size), backup.schema_version));
  }
  return {};
}

}  // namespace

Command backup_command() {
  return {.name = "backup",
          .summary = "Copy the store to a new file, safely even while it is in use",
          .operands = Command::Operands::kOne,
          .operand_name = "FILE",
          .examples =
              "  jobfit backup --db /var/lib/jobfit/site.db /backup/site-$(date +%F).db\n\n"
              "The copy is itself a store. To restore, stop the server, move the store and its "
              "-wal file\naway, and copy back as the server's user:\n"
              "  jobfit backup --db /backup/site-2026-01-31.db /var/lib/jobfit/site.db",
          .run = run_backup};
}

}  // namespace jobfit::cli
