#pragma once

#include <cstdint>
#include <vector>

#include "base/pack.h"
#include "predict/features.h"

namespace jobfit::predict {

/// Boosted trees, as XGBoost fitted them, in a form of our own. It does not change with XGBoost's
/// version, loads in microseconds, and answers for every x in one walk of each tree.
class Forest {
 public:
  enum class Group : uint8_t { kLeaf, kFixed, kAnchor, kTable };

  struct Node {
    /// A feature below it goes left. For a leaf, what it adds to the margin.
    float value = 0;
    /// The right child follows the left, and both follow their parent.
    uint32_t left = 0;
    uint16_t feature = 0;
    Group group = Group::kLeaf;
    bool missing_goes_left = false;
  };

  std::vector<Node> nodes;
  std::vector<uint32_t> roots;

  [[nodiscard]] bool empty() const { return roots.empty(); }
  /// What the trees add to the log-odds at each of `count` values of x from place `first`.
  [[nodiscard]] std::vector<float> margins(const Features& features, size_t first,
                                           size_t count) const;
  /// Every node names a feature that `features` has, and children that exist.
  [[nodiscard]] bool fits(const Features& features) const;

  void pack(Packer& packer) const;
  static Forest unpack(Unpacker& unpacker);
};

}  // namespace jobfit::predict
