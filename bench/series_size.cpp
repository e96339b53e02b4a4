// Usage: series_size NEW_FILE
// Stores a day of busy nodes as their agents would push it, and holds the file's size to its
// target.

#include <filesystem>

#include "busy_node.h"
#include "service/series.h"

namespace jobfit::bench {
namespace {

constexpr int kNodes = 8;
constexpr int kPushes = 2 * 60 * 24;
constexpr double kTarget = 2e6;

Result<double> size_after(const std::string& path, int pushes) {
  {
    TRY_ASSIGN(auto store, store::Store::open(path, store::Store::IfAbsent::kCreate));
    std::vector<BusyNode> nodes;
    for (int node = 1; node <= kNodes; ++node) {
      nodes.emplace_back(node, Instant(Seconds(1'700'000'000)));
    }
    for (int push = 1; push <= pushes; ++push) {
      TRY_ASSIGN(auto transaction,
                 store::Transaction::begin(store.database(), store::Access::kWrite));
      for (BusyNode& node : nodes) {
        TRY(service::ingest(store, node.push(push % 60 == 0)));
      }
      TRY(transaction.commit());
    }
  }
  return static_cast<double>(std::filesystem::file_size(path));
}

Status measure(const std::string& path) {
  TRY_ASSIGN(const double empty, size_after(path, 0));
  TRY_ASSIGN(const double full, size_after(path, kPushes));
  const double each = (full - empty) / kNodes;
  fmt::print("{:.2f} MB a node a day, {:.1f} bytes a sample\n", each / 1e6,
             each / (kPushes * BusyNode::kSamplesAPush * BusyNode::kJobs));
  return each < kTarget ? Status() : fail("the target is {} MB", kTarget / 1e6);
}

}  // namespace
}  // namespace jobfit::bench

int main(int count, char** words) {
  if (count != 2 || std::filesystem::exists(words[1])) {
    fmt::print(stderr, "usage: series_size NEW_FILE\n");
    return 2;
  }
  const auto status = jobfit::bench::measure(words[1]);
  if (!status.ok()) {
    fmt::print(stderr, "series_size: {}\n", status.error().message);
  }
  return status.ok() ? 0 : 1;
}
