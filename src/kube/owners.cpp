#include "kube/owners.h"

#include <algorithm>

#include "kube/times.h"

namespace jobfit::kube {
namespace {

constexpr size_t kMostRecent = 100'000;
constexpr int kMostOwners = 4;
/// A Node owns the mirror of a static pod.
constexpr auto kServices = std::to_array<std::string_view>(
    {"ReplicaSet", "ReplicationController", "DaemonSet", "StatefulSet", "Node"});

/// Null if it has none.
const Json& controller_of(const Json& object) {
  static const Json kNone;
  for (const Json& reference : list_at(member(object, "metadata"), "ownerReferences")) {
    if (member(reference, "controller") == true) {
      return reference;
    }
  }
  return kNone;
}

/// A CronJob names each Job after itself and the minute, since 1970, that the Job is for.
std::optional<std::string> cron_job_in(const std::string& job, std::optional<Time> created) {
  const size_t dash = job.rfind('-');
  const auto minute = parse_integer(std::string_view(job).substr(dash + 1));
  if (dash == std::string::npos || !minute || !created || *minute > kMaxCount) {
    return std::nullopt;
  }
  const auto age = *created - Time(std::chrono::minutes(*minute));
  return age >= -std::chrono::minutes(1) && age < std::chrono::days(30)
             ? std::optional(job.substr(0, dash))
             : std::nullopt;
}

Owner guess(const Json& child, const Json& reference) {
  const Json& metadata = member(child, "metadata");
  Owner owner{text_at(reference, "kind"), text_at(reference, "name")};
  if (owner.kind != "Job") {
    return owner;
  }
  if (auto set = text_at(member(metadata, "labels"), "jobset.sigs.k8s.io/jobset-name");
      !set.empty()) {
    return {"JobSet", std::move(set)};
  }
  const auto cron_job = cron_job_in(owner.name, time_at(metadata, "creationTimestamp"));
  return cron_job ? Owner{"CronJob", *cron_job} : owner;
}

/// As a controller's path has it, for all the batch controllers that are known.
std::string plural_of(std::string kind) {
  std::ranges::transform(kind, kind.begin(), [](char c) {
    return is_letter(c) ? static_cast<char>(to_upper(c) - 'A' + 'a') : c;
  });
  return kind + 's';
}

/// A pod's author writes its references, and must not steer requests with them.
bool is_plain(std::string_view text, int slashes) {
  return !text.empty() && text.find("..") == std::string_view::npos &&
         std::ranges::count(text, '/') == slashes && std::ranges::all_of(text, [](char c) {
           return is_letter(c) || is_digit(c) || c == '-' || c == '.' || c == '/';
         });
}

}  // namespace

bool is_batch(const Json& pod) {
  const std::string kind = text_at(controller_of(pod), "kind");
  if (std::ranges::count(kServices, kind) > 0 ||
      member(member(pod, "metadata"), "annotations").contains("kubernetes.io/config.mirror")) {
    return false;
  }
  // An operator's pods that always restart are its database or its broker.
  return kind.empty() || kind.ends_with("Job") ||
         text_at(member(pod, "spec"), "restartPolicy") != "Always";
}

std::string collection_path(std::string_view api_version, std::string_view name_space,
                            std::string_view plural) {
  return fmt::format("/{}/{}{}{}/{}", api_version == "v1" ? "api" : "apis", api_version,
                     name_space.empty() ? "" : "/namespaces/", name_space, plural);
}

Result<Lineage> Owners::read(const Json& object, const std::string& kind, int depth) {
  const Json& metadata = member(object, "metadata");
  const std::string stem = text_at(metadata, "generateName");
  Lineage lineage{.top = {kind, stem.empty() ? text_at(metadata, "name") : stem}};
  if (const Json& above = controller_of(object); !above.is_null() && depth < kMostOwners) {
    // The Job's controller deletes a pod for a deadline that may have moved since it was read.
    TRY_ASSIGN(lineage, look_up(object, above,
                                depth == 0 && seconds_at(metadata, "deletionGracePeriodSeconds") &&
                                    text_at(above, "kind") == "Job",
                                depth + 1));
    lineage.guessed = lineage.guessed && depth == 0;
  }
  if (const auto limit = seconds_at(member(object, "spec"), "activeDeadlineSeconds");
      limit && kind == "Job") {
    // The controller makes the first pods before it notes the start.
    lineage.top.deadline = limit;
    lineage.expires =
        time_at(member(object, "status"), "startTime").value_or(current_time()) + *limit;
  }
  return lineage;
}

Result<Lineage> Owners::look_up(const Json& child, const Json& reference, bool afresh, int depth) {
  const std::string uid = text_at(reference, "uid");
  if (auto old = older_.extract(uid)) {
    recent_.insert(std::move(old));
  }
  const auto known = recent_.find(uid);
  const bool is_known = known != recent_.end();
  Lineage lineage =
      is_known ? known->second : Lineage{.top = guess(child, reference), .guessed = true};
  const std::string version = text_at(reference, "apiVersion");
  const std::string kind = text_at(reference, "kind");
  const std::string name = text_at(reference, "name");
  if ((!is_known || afresh) && is_plain(version, 1) && is_plain(kind, 0) && is_plain(name, 0)) {
    const std::string name_space = text_at(member(child, "metadata"), "namespace");
    const auto object =
        api_.get(collection_path(version, name_space, plural_of(kind)) + '/' + name);
    if (object.ok() && text_at(member(*object, "metadata"), "uid") == uid) {
      TRY_ASSIGN(lineage, read(*object, kind, depth));
    } else if (!object.ok() && kind == "Job" && version == "batch/v1" &&
               object.error().cause != Cause::kNotFound &&
               object.error().cause != Cause::kForbidden) {
      // Another controller's broken API must not hold up every pod.
      return object.error();
    }
  }
  remember(uid, lineage);
  return lineage;
}

void Owners::remember(const std::string& uid, const Lineage& lineage) {
  if (recent_.size() >= kMostRecent) {
    older_ = std::exchange(recent_, {});
  }
  recent_[uid] = lineage;
}

Status Owners::list_jobs(Api& lister, const std::string& name_space) {
  TRY(lister.list(collection_path("batch/v1", name_space, "jobs"),
                  [&](const Json& job, bool) -> Status {
                    TRY_ASSIGN(const Lineage lineage, read(job, "Job", 1));
                    remember(text_at(member(job, "metadata"), "uid"), lineage);
                    return {};
                  }));
  return {};
}

Result<Lineage> Owners::of(const Json& pod) {
  return read(pod, "Pod", 0);
}

}  // namespace jobfit::kube
