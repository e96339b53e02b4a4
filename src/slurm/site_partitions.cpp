#include "slurm/site_partitions.h"

#include <algorithm>

#include "base/text.h"
#include "slurm/gres.h"
#include "slurm/site_values.h"

namespace jobfit::slurm {
namespace {

/// Words of the form Key=Value. It keeps its first fault, so that a whole record can be read
/// before asking.
class Record {
 public:
  /// Free text, such as a node's Reason, comes after the real keys: the first of a name counts.
  explicit Record(const std::vector<std::string_view>& words) {
    for (std::string_view word : words) {
      const std::string_view key = take_until(word, '=');
      values_.emplace(key, word);
    }
  }
  explicit Record(const Config& config) : values_(config.values.begin(), config.values.end()) {}

  [[nodiscard]] std::string_view text(std::string_view key) const {
    const auto found = values_.find(key);
    return found == values_.end() ? std::string_view() : found->second;
  }

  template <class T>
  T read(std::string_view key, Result<T> (*parse)(std::string_view)) {
    Result<T> value = parse(text(key));
    if (!value.ok() && status_.ok()) {
      status_ = value.error().within(key);
    }
    return value.ok() ? *std::move(value) : T();
  }

  /// In these settings, 0 too is none.
  std::optional<int64_t> count(std::string_view key) {
    const auto value = read(key, parse_count);
    return value > 0 ? value : std::nullopt;
  }

  std::optional<Bytes> megabytes(std::string_view key) {
    const auto value = count(key);
    return value ? std::optional(Bytes(*value * kMiB)) : std::nullopt;
  }

  [[nodiscard]] const Status& status() const { return status_; }

 private:
  std::map<std::string_view, std::string_view> values_;
  Status status_;
};

/// Other lines are notices, or the rest of a text that holds a newline.
std::vector<std::string_view> lines_of(std::string_view text, std::string_view first_key) {
  auto lines = split(text, '\n');
  std::erase_if(lines, [&](std::string_view line) { return !line.starts_with(first_key); });
  return lines;
}

/// Sets what the record sets, over what the partition has from the cluster.
Status read_memory_settings(Record& record, Partition& partition) {
  const auto set_pair = [&](std::string_view stem, auto& per_cpu, auto& per_node) {
    const auto cpu = record.megabytes(fmt::format("{}PerCPU", stem));
    const auto node = record.megabytes(fmt::format("{}PerNode", stem));
    if (cpu || node) {
      per_cpu = cpu;
      per_node = cpu ? std::nullopt : node;
    }
  };
  Defaults& defaults = partition.defaults;
  set_pair("DefMem", defaults.memory_per_cpu, defaults.memory_per_node);
  set_pair("MaxMem", partition.max_memory_per_cpu, partition.max_memory_per_node);
  Record job(split(record.text("JobDefaults"), ','));
  if (const auto cpus = job.count("DefCpuPerGPU")) {
    defaults.cpus_per_gpu = cpus;
  }
  if (const auto memory = job.megabytes("DefMemPerGPU")) {
    defaults.memory_per_gpu = memory;
  }
  TRY(job.status());
  return record.status();
}

Status read_partition(Record& record, Partition& partition) {
  partition.name = clean_text(record.text("PartitionName"));
  partition.is_default = record.text("Default") == "YES";
  partition.open = record.text("State") == "UP" && record.text("RootOnly") != "YES" &&
                   record.text("ReqResv") != "YES";
  partition.hidden = record.text("Hidden") == "YES";
  partition.defaults.time = record.read("DefaultTime", parse_limit);
  partition.max_time = record.read("MaxTime", parse_limit);
  partition.min_nodes = record.count("MinNodes");
  partition.max_nodes = record.read("MaxNodes", parse_count);
  partition.max_cpus_per_node = record.read("MaxCPUsPerNode", parse_count);
  partition.allow_accounts = parse_names(record.text("AllowAccounts"));
  partition.deny_accounts = parse_names(record.text("DenyAccounts"));
  partition.allow_qos = parse_names(record.text("AllowQos"));
  partition.deny_qos = parse_names(record.text("DenyQos"));
  partition.allow_groups = parse_names(record.text("AllowGroups"));
  partition.qos = record.text("QoS") == "N/A" ? "" : clean_text(record.text("QoS"));
  partition.priority_tier = record.read("PriorityTier", parse_count).value_or(1);
  partition.exclusive = partition.exclusive || record.text("OverSubscribe") == "EXCLUSIVE";
  partition.billing_weights = record.read("TRESBillingWeights", parse_weights);
  return read_memory_settings(record, partition);
}

struct Node {
  NodeShape shape;
  int64_t core_cpus = 1;
  int64_t socket_cpus = 1;
};

Result<Node> read_node(Record& record) {
  const int64_t all = record.count("CPUTot").value_or(0);
  const int64_t sockets = record.count("Sockets").value_or(1);
  const int64_t cores = record.count("CoresPerSocket").value_or(1);
  // A site may count cores as CPUs, whatever their threads.
  const int64_t core_cpus = std::max<int64_t>(all / sockets / cores, 1);
  // CPUEfctv came with 22.05.
  const int64_t special = std::min(record.count("CoreSpecCount").value_or(0), all / core_cpus);
  const int64_t cpus = record.count("CPUEfctv").value_or(all - special * core_cpus);
  const int64_t memory =
      record.count("RealMemory").value_or(0) - record.count("MemSpecLimit").value_or(0);
  TRY(record.status());
  return Node{{.cpus = cpus,
               .memory = Bytes(std::max<int64_t>(memory, 0) * kMiB),
               .gpus = gpus_in(record.text("Gres")),
               .features = parse_names(record.text("AvailableFeatures"))},
              core_cpus,
              std::max<int64_t>(all / sockets, 1)};
}

int64_t cpu_step(const Node& node, std::string_view select_parameters) {
  const auto has = [&](std::string_view unit) {
    return select_parameters.find(unit) != std::string_view::npos;
  };
  return has("CR_CPU") ? 1 : has("CR_SOCKET") ? node.socket_cpus : node.core_cpus;
}

void add_node(NodeShape shape, std::vector<NodeShape>& shapes) {
  for (NodeShape& known : shapes) {
    shape.count = known.count;
    if (known == shape) {
      ++known.count;
      return;
    }
  }
  shape.count = 1;
  shapes.push_back(std::move(shape));
}

/// A partition while its nodes are counted.
struct Draft {
  Partition partition;
  /// SelectTypeParameters.
  std::string_view unit;
  bool yields = false;
  /// The highest tier of the partitions that share a node with it.
  int64_t rival_tier = 0;
};

Status add_nodes(std::string_view text, std::vector<Draft>& drafts) {
  for (const std::string_view line : lines_of(text, "NodeName=")) {
    Record record(split_words(line));
    TRY_ASSIGN(Node node, read_node(record).within("node " + quote(record.text("NodeName"))));
    if (record.text("State").starts_with("FUTURE") || node.shape.cpus == 0) {
      continue;
    }
    const Names names = parse_names(record.text("Partitions"));
    std::vector<Draft*> owners;
    int64_t top_tier = 0;
    for (Draft& draft : drafts) {
      if (std::ranges::count(names, draft.partition.name) > 0) {
        owners.push_back(&draft);
        top_tier = std::max(top_tier, draft.partition.priority_tier);
      }
    }
    for (Draft* owner : owners) {
      NodeShape shape = node.shape;
      shape.cpu_step = cpu_step(node, owner->unit);
      add_node(std::move(shape), owner->partition.nodes);
      owner->rival_tier = std::max(owner->rival_tier, top_tier);
    }
  }
  return {};
}

}  // namespace

Result<std::vector<Partition>> parse_partitions(const Config& config, std::string_view partitions,
                                                std::string_view nodes) {
  Record settings(config);
  Partition common{.exclusive = config.value("SelectType") == "select/linear"};
  TRY(read_memory_settings(settings, common).within("scontrol show config"));
  std::vector<Draft> drafts;
  for (const std::string_view line : lines_of(partitions, "PartitionName=")) {
    Record record(split_words(line));
    Draft draft{.partition = common};
    TRY(read_partition(record, draft.partition)
            .within("partition " + quote(record.text("PartitionName"))));
    const std::string_view own = record.text("SelectTypeParameters");
    draft.unit = is_unset(own) ? config.value("SelectTypeParameters") : own;
    draft.yields = config.value("PreemptType") == "preempt/partition_prio" &&
                   preempts(record.text("PreemptMode"));
    drafts.push_back(std::move(draft));
  }
  TRY(add_nodes(nodes, drafts));
  std::vector<Partition> result;
  for (Draft& draft : drafts) {
    draft.partition.preemptible = draft.yields && draft.rival_tier > draft.partition.priority_tier;
    result.push_back(std::move(draft.partition));
  }
  return result;
}

}  // namespace jobfit::slurm
