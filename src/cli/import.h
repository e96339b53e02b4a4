#pragma once

#include "cli/command.h"
#include "service/import.h"

namespace jobfit::cli {

/// Imports a file, showing its progress, warnings and bad rows.
service::Imported import_and_tell(Invocation& call, store::Store& store, const std::string& path,
                                  const formats::ReadOptions& options);

}  // namespace jobfit::cli
