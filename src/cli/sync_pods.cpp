#include "cli/sync_pods.h"

#include <thread>

#include "base/process.h"
#include "base/text.h"
#include "service/pod_sync.h"
#include "service/sync.h"

namespace jobfit::cli {
namespace {

/// Other commands mean other things by some of these, so the settings' own table cannot name them.
constexpr auto kKeys = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"kubeconfig", "kubernetes.kubeconfig"},
    {"context", "kubernetes.context"},
    {"cluster", "kubernetes.cluster"},
    {"namespace", "kubernetes.namespaces"},
});

void learn(const Invocation& call, store::Store& store, service::PodsSynced& synced) {
  const auto version = service::refresh_model(store, !call.arguments.has("no-train"));
  if (version.ok()) {
    synced.model_version = *version;
  } else {
    synced.warnings.push_back(version.error().within("the model has not learned").message);
  }
}

/// `quiet` leaves out the line for a sync that brought nothing.
void show(Invocation& call, const service::PodsSynced& synced, bool quiet) {
  const bool wanted =
      !quiet || synced.written.added + synced.written.updated > 0 || synced.model_version;
  if (wanted && call.json()) {
    call.console.print(service::to_json(synced, call.settings.kubernetes));
  } else if (wanted) {
    call.console.print(fmt::format(
        "{}, attempts of batch pods: {} new, {} updated{}\n",
        printable(call.settings.kubernetes.cluster), format_number(amount(synced.written.added)),
        format_number(amount(synced.written.updated)),
        synced.model_version ? fmt::format("; model {} is now in use", *synced.model_version)
                             : ""));
  }
  for (const std::string& warning : synced.warnings) {
    call.console.warn(warning);
  }
}

Status follow_pods(Invocation& call, store::Store& store) {
  service::PodSync sync(call.settings.kubernetes);
  Deadline lesson = deadline_in(call.settings.sync_interval);
  for (std::string last_fault;; std::this_thread::sleep_for(Millis(250))) {
    auto synced = sync.step(store);
    if (synced.ok()) {
      if (Deadline::clock::now() >= lesson) {
        learn(call, store, *synced);
        lesson = deadline_in(call.settings.sync_interval);
      }
      show(call, *synced, true);
    }
    const Status health = synced.ok() ? sync.health() : synced.error();
    const std::string fault = health.ok() ? "" : health.error().message;
    if (std::exchange(last_fault, fault) != fault) {
      call.console.warn(health.ok() ? "the watch works again" : fault + "; trying again");
    }
    TRY(call.console.flush());
  }
}

}  // namespace

std::vector<Flag> kubernetes_flags() {
  return {{"kubernetes", "", "Read batch pods from Kubernetes"},
          {"kubeconfig", "FILE", "Default: $KUBECONFIG, a pod's service account, ~/.kube/config"},
          {"context", "NAME", "The kubeconfig's context (default: its current one)"},
          {"namespace", "LIST", "Only the pods of these namespaces (default: all)"},
          {"cluster", "NAME", "The cluster that pods are stored under (default kubernetes)"}};
}

Status read_kubernetes_flags(Invocation& call, bool wanted) {
  for (const auto& [flag, key] : kKeys) {
    const auto value = call.arguments.value(flag);
    if (value && !wanted) {
      return misuse("--{} goes with --kubernetes", flag);
    }
    if (value) {
      TRY(service::change_setting(
              call.settings, key,
              flag == "namespace" ? join(call.arguments.list(flag), ",") : *value)
              .within(fmt::format("--{}", flag)));
    }
  }
  return {};
}

Status sync_pods(Invocation& call) {
  for (const std::string_view flag : {"since", "user", "no-scripts", "timeout"}) {
    if (call.arguments.has(flag)) {
      return misuse("--{} is for Slurm, and does not go with --kubernetes", flag);
    }
  }
  TRY_ASSIGN(store::Store store, call.open_store(store::Store::IfAbsent::kCreate));
  if (call.arguments.has("follow")) {
    return follow_pods(call, store);
  }
  TRY_ASSIGN(service::PodsSynced synced, service::sync_pods(store, call.settings.kubernetes));
  learn(call, store, synced);
  show(call, synced, false);
  return {};
}

}  // namespace jobfit::cli
