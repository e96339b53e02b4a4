#pragma once

#include "insight/pending.h"

// The help that insight/pending_help.cpp lists and does not hold itself, and what its parts share.

namespace jobfit::insight {

/// Of nodes or conditions, in the details.
constexpr size_t kMostListed = 8;

void offer(std::optional<Remedy> remedy, Pending& pending);
/// A job that only has to wait is not cut below its need or, with no history, by more than half.
bool is_worth_a_cut(const Need& need, double to, std::optional<double> from);
/// Offers the best other place whose limits have room now, and whose nodes have, if any has.
void offer_move(const Waiting& waiting, bool needs_free_nodes, Pending& pending);

void help_limit(const Waiting& waiting, Pending& pending);
void help_turn(const Waiting& waiting, Pending& pending);
void help_nodes(const Waiting& waiting, Pending& pending);

}  // namespace jobfit::insight
