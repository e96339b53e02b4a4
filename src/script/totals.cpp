#include "script/totals.h"

#include <algorithm>

#include "base/text.h"
#include "script/lists.h"
#include "script/values.h"

namespace jobfit::script {
namespace {

// Products stop here, and the totals are checked against it once.
constexpr int64_t kTooMany = kMaxCount + 1;

int64_t total_of(int64_t a, int64_t b) {
  return std::min(a * b, kTooMany);
}

int64_t divide_up(int64_t total, int64_t parts) {
  return (total + parts - 1) / parts;
}

// The counts that the options give. 0 is not given.
struct Counts {  // NOLINT(clang-analyzer-core.uninitialized.Assign): misjudged within a variant
  int64_t tasks = 0;
  int64_t tasks_per_node = 0;
  int64_t tasks_per_gpu = 0;
  int64_t cpus_per_task = 0;
  int64_t gpus = 0;
  int64_t gpus_per_node = 0;
  int64_t gpus_per_socket = 0;
  int64_t gpus_per_task = 0;
  std::string gpu_model;
};

int64_t count_in(const Submission& job, std::string_view name, int64_t absent = 0) {
  const Option* option = job.find(name);
  return option != nullptr ? *parse_count(*option->value) : absent;
}

// The options say the same thing, and the last one wins for a model that both name.
Gpus gpus_in(const Submission& job, std::initializer_list<std::string_view> names) {
  Gpus gpus;
  for (const std::string_view name : names) {
    if (const Option* option = job.find(name)) {
      Gpus more = *(name.starts_with("gpus") ? parse_gpus : parse_gres)(*option->value);
      more.merge(gpus);
      gpus = std::move(more);
    }
  }
  std::erase_if(gpus, [](const auto& entry) { return entry.second == 0; });
  return gpus;
}

Error conflict(const Submission& job, std::string_view a, std::string_view b,
               std::string_view complaint) {
  return fail("{} and {} {}", describe(*job.find(a)), describe(*job.find(b)), complaint);
}

Result<Counts> read_counts(const Submission& job) {
  Counts counts{.tasks = count_in(job, "ntasks"),
                .tasks_per_node = count_in(job, "ntasks-per-node"),
                .tasks_per_gpu = count_in(job, "ntasks-per-gpu"),
                .cpus_per_task = count_in(job, "cpus-per-task")};
  if (const Option* tres = job.find("tres-per-task");
      tres != nullptr && counts.cpus_per_task + count_in(job, "cpus-per-gpu") == 0) {
    counts.cpus_per_task = *parse_tres_cpus(*tres->value);
  }
  Gpus models;
  const auto total = [&](std::initializer_list<std::string_view> names) {
    int64_t sum = 0;
    for (const auto& [model, count] : gpus_in(job, names)) {
      sum = std::min(sum + count, kTooMany);
      models[model] = count;
    }
    return sum;
  };
  counts.gpus = total({"gpus"});
  counts.gpus_per_node = total({"gpus-per-node", "gres"});
  counts.gpus_per_socket = total({"gpus-per-socket"});
  counts.gpus_per_task = total({"tres-per-task", "gpus-per-task"});
  // Given nodes but neither tasks nor GPUs, Slurm puts one GPU on each node.
  if (counts.tasks_per_gpu > 0 && counts.tasks == 0 && models.empty() &&
      job.find("nodes") != nullptr) {
    counts.gpus_per_node = 1;
  }
  if (models.size() > 1 && models.contains("")) {
    return fail("GPUs are asked for both with and without a model: name it everywhere or nowhere");
  }
  if (models.size() == 1) {
    counts.gpu_model = clean_text(models.begin()->first);
  }
  return counts;
}

Result<NodeRange> stated_nodes(const Submission& job) {
  if (const Option* nodes = job.find("nodes")) {
    return parse_node_count(*nodes->value);
  }
  const Option* list = job.find("nodelist");
  // With a slash in it, the list is the name of a file.
  if (list != nullptr && list->value->find('/') == std::string::npos) {
    TRY_ASSIGN(const int64_t hosts, count_hosts(*list->value).within(describe(*list)));
    if (hosts > 0) {
      return NodeRange{hosts, hosts};
    }
  }
  return NodeRange{1, kMaxCount};
}

// Every node runs a task and, if --gpus is given, holds a GPU.
Result<NodeRange> count_nodes(const Submission& job, const Counts& counts) {
  TRY_ASSIGN(NodeRange nodes, stated_nodes(job));
  const bool stated = nodes.most < kMaxCount;
  if (counts.tasks > 0) {
    nodes = {std::min(nodes.least, counts.tasks), std::min(nodes.most, counts.tasks)};
  }
  if (counts.gpus > 0 && counts.gpus < nodes.least) {
    return fail("{} gives fewer GPUs than the job has nodes", describe(*job.find("gpus")));
  }
  if (counts.gpus > 0 && counts.gpus_per_node > 0) {
    const int64_t needed = counts.gpus / counts.gpus_per_node;
    if (counts.gpus % counts.gpus_per_node != 0 || needed < nodes.least || needed > nodes.most) {
      return fail("{} is not the GPUs per node times the nodes", describe(*job.find("gpus")));
    }
    return NodeRange{needed, needed};
  }
  int64_t needed = 0;
  if (counts.tasks > 0 && counts.tasks_per_node > 0) {
    needed = divide_up(counts.tasks, counts.tasks_per_node);
  } else if (counts.tasks > 0 && counts.gpus_per_task > 0 && counts.gpus_per_node > 0) {
    needed = divide_up(total_of(counts.tasks, counts.gpus_per_task), counts.gpus_per_node);
  }
  // Slurm 22.05 leaves a node without a GPU rather than refuse tasks that need it.
  nodes.most = counts.gpus > 0 ? std::min(nodes.most, std::max(counts.gpus, needed)) : nodes.most;
  nodes.least = std::clamp(needed, nodes.least, nodes.most);
  // With nothing to spread, or with the share of each node given, Slurm takes no more nodes.
  const bool has_one_part = counts.tasks == 0 && counts.gpus == 0;
  if (!stated && (needed > 0 || has_one_part) && job.find("nodefile") == nullptr) {
    nodes.most = nodes.least;
  }
  return nodes;
}

int64_t sockets_per_node(const Submission& job) {
  const Option* shape = job.find("extra-node-info");
  return shape != nullptr ? *parse_node_shape(split(*shape->value, ':').front())
                          : count_in(job, "sockets-per-node", 1);
}

// With no word on tasks, sbatch puts one on each CPU of the shape that the nodes must have.
int64_t default_tasks_per_node(const Submission& job) {
  if (const Option* shape = job.find("extra-node-info")) {
    return *parse_node_shape(*shape->value);
  }
  if (job.find("nodes") == nullptr) {
    return 1;
  }
  return total_of(
      total_of(count_in(job, "sockets-per-node", 1), count_in(job, "cores-per-socket", 1)),
      count_in(job, "threads-per-core", 1));
}

// `gpus` is what the options give apart from the tasks.
Result<int64_t> count_tasks(const Submission& job, const Counts& counts, int64_t gpus) {
  if (counts.tasks_per_gpu > 0 && gpus > 0) {
    return total_of(gpus, counts.tasks_per_gpu);
  }
  int64_t tasks = counts.tasks;
  if (tasks == 0 && counts.tasks_per_node > 0) {
    tasks = total_of(*job.request.nodes, counts.tasks_per_node);
  }
  if (counts.gpus > 0 && counts.gpus_per_task > 0) {
    const int64_t needed = counts.gpus / counts.gpus_per_task;
    if (counts.gpus % counts.gpus_per_task != 0 || (tasks > 0 && tasks != needed) ||
        needed < *job.request.nodes) {
      return fail("{} is not the GPUs per task times the tasks", describe(*job.find("gpus")));
    }
    return needed;
  }
  return tasks > 0 ? tasks : total_of(*job.request.nodes, default_tasks_per_node(job));
}

// --tres-per-task is a second way to say the others. Only a variable gives way to them.
Status check_tres(const Submission& job, const Counts& counts) {
  const Option* tres = job.find("tres-per-task");
  if (tres == nullptr || tres->origin == Origin::kEnvironment) {
    return {};
  }
  const int64_t cpus = *parse_tres_cpus(*tres->value);
  if (cpus > 0 && cpus != counts.cpus_per_task) {
    const auto* rival = counts.cpus_per_task > 0 ? "cpus-per-task" : "cpus-per-gpu";
    return conflict(job, "tres-per-task", rival, "both give the CPUs: keep one");
  }
  const Gpus gpus = gpus_in(job, {"tres-per-task"});
  if (!gpus.empty() && gpus != gpus_in(job, {"tres-per-task", "gpus-per-task"})) {
    return conflict(job, "tres-per-task", "gpus-per-task", "both give the GPUs: keep one");
  }
  return {};
}

Status check_gpu_options(const Submission& job, const Counts& counts) {
  for (const auto* other : {"gpus-per-task", "gpus-per-socket", "ntasks-per-node"}) {
    if (counts.tasks_per_gpu > 0 && job.find(other) != nullptr) {
      return conflict(job, "ntasks-per-gpu", other, "cannot be combined");
    }
  }
  if (counts.tasks_per_gpu > 0 && counts.gpus + counts.gpus_per_node == 0) {
    if (counts.tasks == 0) {
      return fail("{} needs --ntasks or a number of GPUs", describe(*job.find("ntasks-per-gpu")));
    }
    if (counts.tasks % counts.tasks_per_gpu != 0) {
      return conflict(job, "ntasks", "ntasks-per-gpu", "do not give a whole number of GPUs");
    }
  }
  if (counts.gpus_per_socket > 0 && job.find("sockets-per-node") == nullptr &&
      job.find("extra-node-info") == nullptr) {
    return fail("{} needs --sockets-per-node", describe(*job.find("gpus-per-socket")));
  }
  if (counts.gpus_per_task == 0) {
    return {};
  }
  const Option* option = job.find("gpus-per-task");
  const std::string per_task = describe(option != nullptr ? *option : *job.find("tres-per-task"));
  // sbatch takes --nodes for the number of tasks, but not a range, nor beside --cpus-per-task.
  const Option* nodes = job.find("nodes");
  const NodeRange range =
      nodes != nullptr ? *parse_node_count(*nodes->value) : NodeRange{1, kMaxCount};
  const bool nodes_give_tasks = range.least == range.most && counts.cpus_per_task == 0;
  if (!nodes_give_tasks && counts.tasks + counts.tasks_per_node + counts.gpus == 0) {
    return fail("{} needs --ntasks or --gpus", per_task);
  }
  if (counts.gpus_per_node > 0 && counts.gpus_per_task > counts.gpus_per_node) {
    return fail("{} is more than the GPUs per node", per_task);
  }
  return {};
}

// --mincpus always narrows the choice of nodes. Beside --overcommit or a number of tasks it may add
// no CPUs, by the release and the other options.
int64_t least_cpus_per_node(const Submission& job, const Counts& counts) {
  const bool tasks_known =
      counts.tasks + counts.tasks_per_node + counts.tasks_per_gpu + counts.gpus_per_task > 0;
  return job.find("overcommit") != nullptr || tasks_known ? 1 : count_in(job, "mincpus", 1);
}

}  // namespace

Status add_totals(Submission& submission) {
  TRY_ASSIGN(const Counts counts, read_counts(submission));
  TRY(check_tres(submission, counts));
  TRY(check_gpu_options(submission, counts));
  TRY_ASSIGN(const NodeRange range, count_nodes(submission, counts));
  const int64_t nodes = range.least;
  submission.request.nodes = nodes;
  submission.nodes_fixed = range.least == range.most;

  const int64_t sockets = total_of(nodes, sockets_per_node(submission));
  int64_t gpus = std::max({counts.gpus, total_of(nodes, counts.gpus_per_node),
                           total_of(sockets, counts.gpus_per_socket)});
  TRY_ASSIGN(const int64_t tasks, count_tasks(submission, counts, gpus));
  gpus = std::max({gpus, total_of(tasks, counts.gpus_per_task),
                   counts.tasks_per_gpu > 0 ? tasks / counts.tasks_per_gpu : 0});
  if (counts.tasks_per_gpu > 0 && gpus < nodes) {
    return fail("{} gives fewer GPUs than the job has nodes",
                describe(*submission.find("ntasks-per-gpu")));
  }

  // With --overcommit, the tasks on a node share the CPUs of one.
  const int64_t places = submission.find("overcommit") != nullptr ? nodes : tasks;
  const int64_t cpus = std::max({total_of(places, std::max<int64_t>(counts.cpus_per_task, 1)),
                                 total_of(gpus, count_in(submission, "cpus-per-gpu")),
                                 total_of(nodes, least_cpus_per_node(submission, counts))});
  if (std::max({tasks, cpus, gpus}) >= kTooMany) {
    return fail("the options come to more than {} tasks, CPUs or GPUs", kMaxCount);
  }
  submission.tasks = tasks;
  if (counts.cpus_per_task > 0) {
    submission.cpus_per_task = counts.cpus_per_task;
  }
  submission.request.cpus = cpus;
  submission.request.gpus = gpus;
  submission.request.gpu_model = counts.gpu_model;
  return {};
}

}  // namespace jobfit::script
