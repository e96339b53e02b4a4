#include "cli/profile_result.h"

#include "base/text.h"
#include "cli/profile_files.h"
#include "cli/profile_text.h"
#include "service/json.h"
#include "service/profiles.h"

namespace jobfit::cli {

Status print_taken(Invocation& call, Taken taken, const std::vector<std::string>& warnings) {
  if (call.json()) {
    TRY_ASSIGN(service::Json document, service::parse_document(taken.document));
    document["warnings"] = warnings;
    call.console.print(service::compact(document) + '\n');
  } else {
    const size_t most = call.arguments.has("rank") ? service::kMostDetailed : kRanksShown;
    call.console.print(call.arguments.has("quiet") || call.arguments.value("html") == "-"
                           ? ""
                           : profiles_text(taken.document, most, call.console.style()));
    for (const std::string& warning : warnings) {
      call.console.warn(warning);
    }
  }
  TRY(call.console.flush());
  const auto troubles = write_files(call.arguments, taken.document, std::move(taken.profiles));
  return troubles.empty() ? taken.choice : Error{join(troubles, "; ")};
}

}  // namespace jobfit::cli
