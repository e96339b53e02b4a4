#include "slurm/standings.h"

#include "base/text.h"

namespace jobfit::slurm {

Result<std::vector<Standing>> read_standings(const Client& client) {
  TRY_ASSIGN(const std::string output,
             client.run({"sacctmgr", "--noheader", "--parsable2", "show", "user", "withcoord",
                         "format=User,AdminLevel,Coordinators"}));
  std::vector<Standing> standings;
  for (std::string_view line : split(output, '\n')) {
    Standing standing{clean_text(take_until(line, '|'))};
    standing.is_admin = take_until(line, '|') == "Administrator";
    while (!line.empty()) {
      standing.accounts.push_back(clean_text(take_until(line, ',')));
    }
    if (standing.is_admin || !standing.accounts.empty()) {
      standings.push_back(std::move(standing));
    }
  }
  return standings;
}

}  // namespace jobfit::slurm
