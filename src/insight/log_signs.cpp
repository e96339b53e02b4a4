#include "insight/log_signs.h"

#include <algorithm>

namespace jobfit::insight {
namespace {

using enum FailureCause;
using enum Weight;

template <class Test>
const Sign* first(std::span<const Sign> signs, Test test) {
  const auto found = std::ranges::find_if(signs, test);
  return found == signs.end() ? nullptr : &*found;
}

const Sign* first_of(std::span<const Sign> signs, Weight weight) {
  return first(signs, [&](const Sign& sign) { return sign.weight == weight; });
}

/// The death of another process does not bring these about.
bool is_root(FailureCause cause) {
  return cause == kHostOom || cause == kGpuOom || cause == kGpuFault || cause == kDiskFull ||
         cause == kNodeFailure;
}

/// Whether a complaint that came before an error is the reason for it.
bool leads_to(FailureCause complaint, FailureCause error) {
  if (is_root(complaint)) {
    return !is_root(error);
  }
  return error == kMissingFile && (complaint == kMissingSoftware || complaint == kPermission);
}

/// The first thing that the job's own programs say went wrong.
const Sign* own_account(std::span<const Sign> signs) {
  const Sign* error = first_of(signs, kError);
  // Ranks write in any order, and the one that others waited for may be the last to speak.
  if (error != nullptr && error->cause == kCommunication) {
    const Sign* root =
        first(signs, [](const Sign& sign) { return sign.weight == kError && is_root(sign.cause); });
    error = root != nullptr ? root : error;
  }
  const Sign* told = error != nullptr ? error : first_of(signs, kLostPeer);
  const Sign* exit = first_of(signs, kExit);
  const bool killed = exit != nullptr && (exit->cause == kHostOom || exit->cause == kCancelled);
  if (told == nullptr) {
    const Sign* complaint = first(signs, [](const Sign& sign) {
      return sign.weight == kComplaint && sign.cause != kProgramError;
    });
    complaint = complaint != nullptr ? complaint : first_of(signs, kComplaint);
    const bool by_signal = killed || (exit != nullptr && exit->cause == kCrash);
    if (complaint == nullptr || (by_signal && (exit < complaint || !is_root(complaint->cause)))) {
      // A launcher that has seen one task fail terminates the others.
      const Sign* echo = first_of(signs, kEcho);
      const bool tidied = killed && exit->cause == kCancelled && echo != nullptr && echo < exit;
      return exit != nullptr && !tidied ? exit : echo;
    }
    return exit != nullptr && complaint->cause == kProgramError && exit->cause != kProgramError
               ? exit
               : complaint;
  }
  // Launchers list the ranks that they killed beside the one that crashed.
  const bool victim = killed && exit->cause == kHostOom && told->cause == kCrash;
  if (killed && !victim && !is_root(told->cause) &&
      (exit < told || (error == nullptr && exit->cause == kHostOom))) {
    return exit;
  }
  const Sign* reason = first(signs, [&](const Sign& sign) {
    return sign.weight == kComplaint && &sign < told && leads_to(sign.cause, told->cause);
  });
  return reason != nullptr ? reason : told;
}

}  // namespace

bool is_stop(const Sign& sign) {
  return sign.weight == kVerdict && sign.cause != kHostOom;
}

const Sign& first_cause(std::span<const Sign> signs) {
  const Sign* stop = first(signs, is_stop);
  const Sign* own = own_account(signs.first(stop != nullptr ? stop - signs.data() : signs.size()));
  const bool firm = own != nullptr && own->weight == kError;
  // Slurm tells of a kill for memory only when the step ends, after all that the kill led to.
  if (const Sign* oom = first(signs, [](const Sign& sign) {
        return sign.weight == kVerdict && sign.cause == kHostOom;
      })) {
    const Sign* earliest = first(signs, [](const Sign& sign) { return sign.cause == kHostOom; });
    return firm && is_root(own->cause) && own < earliest ? *own : *oom;
  }
  if (stop == nullptr) {
    return *own;
  }
  const Sign* reasoned =
      first(signs, [](const Sign& sign) { return is_stop(sign) && sign.cause != kCancelled; });
  stop = reasoned != nullptr ? reasoned : stop;
  // A job whose rank has died often hangs until it is stopped. A node is missed by its peers first.
  const bool peers_first = stop->cause == kNodeFailure || stop->cause == kPreempted;
  return firm && (!peers_first || is_root(own->cause)) ? *own : *stop;
}

}  // namespace jobfit::insight
