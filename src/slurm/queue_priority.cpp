#include <algorithm>
#include <array>

#include "base/text.h"
#include "slurm/queue.h"

namespace jobfit::slurm {
namespace {

/// The rows of output whose fields cannot hold a '|'.
std::vector<std::vector<Text>> plain_rows(Text output, size_t fields) {
  std::vector<std::vector<Text>> rows;
  for (const Text line : split(output, '\n')) {
    if (auto row = split(line, '|'); row.size() == fields) {
      std::ranges::transform(row, row.begin(), trim);
      rows.push_back(std::move(row));
    }
  }
  return rows;
}

}  // namespace

Result<std::vector<PriorityFactor>> read_priority(const Client& client, const Job& job,
                                                  Text partition) {
  constexpr auto kFactors = std::to_array<Text>(
      {"age", "association", "fair_share", "job_size", "partition", "qos", "site", "nice"});
  TRY_ASSIGN(const std::string output, client.run({"sprio", "--noheader", "--jobs=" + job.raw_id,
                                                   "--format=%r|%A|%B|%F|%J|%P|%Q|%S|%N|%T"}));
  std::vector<PriorityFactor> factors;
  for (const auto& row : plain_rows(output, kFactors.size() + 2)) {
    if (row[0] != partition || !factors.empty()) {
      continue;
    }
    for (size_t place = 0; place < kFactors.size(); ++place) {
      if (const auto points = parse_real(row[place + 1])) {
        factors.push_back(
            {std::string(kFactors[place]), kFactors[place] == "nice" ? 0 - *points : *points});
      }
    }
    double resources = 0;
    for (const Text item : split(row.back(), ',')) {
      resources += parse_real(item.substr(item.find('=') + 1)).value_or(0);
    }
    factors.push_back({"resources", resources});
  }
  return factors;
}

Result<std::optional<FairShare>> read_fair_share(const Client& client, const Request& request) {
  TRY_ASSIGN(const std::string output,
             client.run({"sshare", "--noheader", "--parsable2", "--Users",
                         "--users=" + request.user, "--accounts=" + request.account,
                         "--format=User,Partition,FairShare,NormShares,EffectvUsage"}));
  std::optional<FairShare> found;
  for (const auto& row : plain_rows(output, 5)) {
    if (row[0] == request.user && (row[1] == request.partition || (row[1].empty() && !found))) {
      found = FairShare{parse_real(row[2]), parse_real(row[3]), parse_real(row[4])};
    }
  }
  return found;
}

}  // namespace jobfit::slurm
