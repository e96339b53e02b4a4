#include "predict/forest.h"

#include <algorithm>
#include <numeric>

namespace jobfit::predict {
namespace {

using Node = Forest::Node;
using Group = Forest::Group;

/// Features rise with x, so the values that go left are those before some place. This finds it.
size_t split_place(const Node& node, const Features& features, size_t begin, size_t end) {
  const size_t if_missing = node.missing_goes_left ? end : begin;
  if (node.group == Group::kFixed) {
    const float value = features.fixed[node.feature];
    return std::isnan(value) ? if_missing : value < node.value ? end : begin;
  }
  const bool anchored = node.group == Group::kAnchor;
  const float* column = anchored ? features.guess.logs.data()
                                 : &features.tables[node.feature * features.guess.size()];
  const float anchor = anchored ? features.anchors[node.feature] : 0;
  const auto goes_left = [&](float value) { return value - anchor < node.value; };
  if (!goes_left(column[begin])) {
    return std::isnan(column[begin] - anchor) ? if_missing : begin;
  }
  return goes_left(column[end - 1])
             ? end
             : std::partition_point(column + begin, column + end, goes_left) - column;
}

/// Adds each leaf's value to `steps` where its range of x begins, and takes it off where it ends.
void walk(const Node* nodes, uint32_t at, const Features& features, size_t begin, size_t end,
          double* steps) {
  while (nodes[at].group != Group::kLeaf) {
    const Node& node = nodes[at];
    const size_t place = split_place(node, features, begin, end);
    if (place > begin && place < end) {
      walk(nodes, node.left, features, std::exchange(begin, place), place, steps);
    }
    at = node.left + (place == end ? 0 : 1);
  }
  steps[begin] += nodes[at].value;
  steps[end] -= nodes[at].value;
}

}  // namespace

std::vector<float> Forest::margins(const Features& features, size_t first, size_t count) const {
  std::vector<double> steps(first + count + 1);
  for (const uint32_t root : roots) {
    walk(nodes.data(), root, features, first, first + count, steps.data());
  }
  std::partial_sum(steps.begin(), steps.end(), steps.begin());
  return {steps.begin() + static_cast<ptrdiff_t>(first), steps.end() - 1};
}

bool Forest::fits(const Features& features) const {
  const std::array<size_t, 4> widths = {1, features.fixed.size(), features.anchors.size(),
                                        features.table_count()};
  const auto sound = [&](const Node& node) {
    const auto group = static_cast<size_t>(node.group);
    return group < widths.size() && node.feature < widths[group] && !std::isnan(node.value) &&
           (node.group == Group::kLeaf ||
            (node.left > &node - nodes.data() && node.left < nodes.size() - 1));
  };
  return std::ranges::all_of(nodes, sound) &&
         std::ranges::all_of(roots, [&](uint32_t root) { return root < nodes.size(); });
}

void Forest::pack(Packer& packer) const {
  packer.number(roots.size());
  for (const uint32_t root : roots) {
    packer.number(root);
  }
  packer.number(nodes.size());
  for (const Node& node : nodes) {
    packer.number(uint64_t{node.feature} << 3 | static_cast<uint64_t>(node.group) << 1 |
                  (node.missing_goes_left ? 1 : 0));
    packer.real(node.value);
    packer.number(node.left);
  }
}

Forest Forest::unpack(Unpacker& unpacker) {
  Forest forest;
  forest.roots.resize(unpacker.count());
  for (uint32_t& root : forest.roots) {
    root = static_cast<uint32_t>(unpacker.number());
  }
  forest.nodes.resize(unpacker.count());
  for (Node& node : forest.nodes) {
    const uint64_t code = unpacker.number();
    node.feature = static_cast<uint16_t>(code >> 3);
    node.group = static_cast<Group>(code >> 1 & 3);
    node.missing_goes_left = (code & 1) != 0;
    node.value = unpacker.real();
    node.left = static_cast<uint32_t>(unpacker.number());
  }
  return forest;
}

}  // namespace jobfit::predict
