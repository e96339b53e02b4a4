#pragma once

#include "base/text.h"
#include "job/pod.h"

// Where a pod's container differs from a Slurm job.
namespace jobfit {

/// Among an Audience's accounts, this marks a namespace. A Slurm account of the same name is
/// someone else's.
constexpr std::string_view kNamespaceMark = "namespace:";

/// For where only these two are at hand. No Unix user's name has a colon.
inline bool is_user_of_pod(std::string_view user, std::string_view account) {
  return user.size() > account.size() && user[account.size()] == ':' && user.starts_with(account);
}

/// The parts of what pod_job_id() makes.
struct PodName {
  std::string_view pod;
  std::string_view name_space;
  std::string_view container;
};

inline PodName pod_name_in(std::string_view id) {
  return {take_until(id, ':'), take_until(id, ':'), take_until(id, ':')};
}

/// "kubectl -n ml VERB train-x7k2p", for a shell.
inline std::string kubectl_line(const Job& job, std::string_view verb) {
  const PodName name = pod_name_in(job.id);
  return fmt::format("kubectl -n {} {} {}", shell_word(job.request.account), verb,
                     shell_word(name.pod));
}

/// Of a pod, they may be a fraction.
inline std::optional<double> cpus_held(const Request& request) {
  const auto& millis = request.container.cpu_request;
  return millis ? std::optional(amount(*millis) / 1000) : amount(request.cpus);
}

/// Beyond this, it is killed.
inline std::optional<Bytes> memory_ceiling(const Request& request) {
  return is_pod(request) ? request.container.memory_limit : request.memory;
}

}  // namespace jobfit
