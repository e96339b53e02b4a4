#include "slurm/queue.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "formats/hostlist.h"
#include "formats/tres.h"
#include "slurm/queue_cells.h"

namespace jobfit::slurm {
namespace {

using Text = std::string_view;

/// squeue and sinfo print counts and sizes alike, with binary suffixes.
std::optional<double> quantity_of(Text cell, int64_t bare_unit = 1) {
  std::optional<Bytes> size;
  return formats::Cells().size(cell, bare_unit, size).ok() ? amount(size) : std::nullopt;
}

/// Runs squeue or sinfo for the fields, each as wide as it needs to be.
Status read_rows(const Client& client, Words words, std::span<const Text> fields,
                 const std::function<Status(Row)>& visit) {
  const std::string separator = fresh_separator();
  std::vector<std::string> format;
  for (const Text field : fields) {
    format.push_back(fmt::format("{}:{}", field, separator));
  }
  words.insert(words.end(), {"--all", "--noheader", "--Format=" + join(format, ",")});
  RowSplitter splitter(separator, fields.size(), visit);
  TRY(client.stream(words, [&](Text piece) { return splitter.take(piece).within(words[0]); }));
  return splitter.finish().within(words[0]);
}

void read_resources(Text cell, QueuedJob& queued) {
  std::ignore = formats::for_each_tres(cell, [&](Text key, Text value) {
    if (const auto quantity = quantity_of(value, key == "mem" ? kMiB : 1)) {
      queued.resources.emplace(key, *quantity);
    }
    return Status();
  });
  formats::Cells cells;
  if (formats::Tres tres; formats::parse_tres(cell, cells, tres).ok()) {
    formats::apply_tres(tres, tres, queued.job);
  }
}

/// Memory above MaxMemPerCPU adds CPUs, which a pending job shows only as its least for a node.
void read_least_cpus(Text cell, QueuedJob& queued) {
  Request& request = queued.job.request;
  const int64_t cpus = parse_integer(cell).value_or(0) * request.nodes.value_or(1);
  if (queued.job.state == State::kPending && request.cpus && cpus > *request.cpus) {
    request.cpus = cpus;
    queued.resources["cpu"] = amount(cpus);
  }
}

/// squeue does not say whether its figure is for a node or a CPU, but the total does.
void read_memory_form(Text cell, QueuedJob& queued) {
  const Request& request = queued.job.request;
  const double each = quantity_of(cell, kMiB).value_or(0);
  const auto makes_total = [&](std::optional<int64_t> parts) {
    return parts && each * amount(*parts) == amount(request.memory);
  };
  if (request.cpus > 1 && makes_total(request.cpus)) {
    queued.memory_form = QueuedJob::MemoryForm::kPerCpu;
  } else if (makes_total(request.nodes)) {
    queued.memory_form = QueuedJob::MemoryForm::kPerNode;
  }
}

struct Field {
  Text name;
  void (*read)(Text cell, QueuedJob& queued);
};

template <std::string QueuedJob::*field>
void read_text(Text cell, QueuedJob& queued) {
  queued.*field = text_of(cell);
}

template <std::string Request::*field>
void read_request(Text cell, QueuedJob& queued) {
  queued.job.request.*field = text_of(cell);
}

template <std::optional<Time> Job::*field>
void read_time(Text cell, QueuedJob& queued) {
  queued.job.*field = time_of(cell);
}

constexpr auto kFields = std::to_array<Field>({
    {"JobArrayID", [](Text cell, QueuedJob& queued) { queued.job.id = cell; }},
    {"JobID", [](Text cell, QueuedJob& queued) { queued.job.raw_id = cell; }},
    // In the queue, a requeued job is one that waits again.
    {"State",
     [](Text cell, QueuedJob& queued) {
       const State state = parse_state(cell).value_or(State::kUnknown);
       queued.job.state = state == State::kRequeued ? State::kPending : state;
     }},
    {"Reason", read_text<&QueuedJob::reason>},
    {"UserName", read_request<&Request::user>},
    {"UserID", read_text<&QueuedJob::uid>},
    {"Account", read_request<&Request::account>},
    {"QOS", read_request<&Request::qos>},
    {"Partition", read_request<&Request::partition>},
    {"Name", read_request<&Request::name>},
    {"Feature", read_request<&Request::features>},
    {"PriorityLong",
     [](Text cell, QueuedJob& queued) { queued.priority = parse_integer(cell).value_or(0); }},
    {"SubmitTime", read_time<&Job::submit>},
    {"StartTime", read_time<&Job::start>},
    {"EndTime", read_time<&Job::end>},
    {"TimeLimit",
     [](Text cell, QueuedJob& queued) {
       const auto limit = parse_time_option(cell);
       queued.job.request.time_limit = limit.ok() ? *limit : std::nullopt;
     }},
    {"NumTasks",
     [](Text cell, QueuedJob& queued) { queued.tasks = parse_integer(cell).value_or(1); }},
    {"tres-alloc", read_resources},
    {"MinCpus", read_least_cpus},
    {"MinMemory", read_memory_form},
    {"mem-per-tres",
     [](Text cell, QueuedJob& queued) {
       if (!text_of(cell).empty()) {
         queued.memory_form = QueuedJob::MemoryForm::kOther;
       }
     }},
    {"Dependency", read_text<&QueuedJob::dependency>},
    {"Reservation", read_text<&QueuedJob::reservation>},
    {"ReqNodes", read_text<&QueuedJob::required_nodes>},
    {"Licenses", read_text<&QueuedJob::licenses>},
});

Result<std::vector<QueuedJob>> read_jobs(const Client& client, Words options) {
  std::vector<Text> names;
  std::ranges::transform(kFields, std::back_inserter(names), &Field::name);
  options.insert(options.begin(), {"squeue", "--noconvert"});
  std::vector<QueuedJob> jobs;
  TRY(read_rows(client, std::move(options), names, [&](Row row) {
    QueuedJob& queued = jobs.emplace_back();
    for (size_t place = 0; place < row.size(); ++place) {
      kFields[place].read(trim(row[place]), queued);
    }
    return Status();
  }));
  return jobs;
}

/// Adds `sign` times the GPUs of "gpu:a100:2(S:0,1),gpu:1" to `amounts`.
void count_gpus(Text list, double sign, Amounts& amounts) {
  std::string plain;
  while (!list.empty()) {
    plain += take_until(list, '(');
    take_until(list, ')');
  }
  for (const Text item : split(plain, ',')) {
    const auto parts = split(item, ':');
    if (parts.size() > 1 && parts[0] == "gpu") {
      const double count = sign * quantity_of(parts.back()).value_or(0);
      amounts["gres/gpu"] += count;
      if (parts.size() > 2) {
        amounts[fmt::format("gres/gpu:{}", parts[1])] += count;
      }
    }
  }
}

bool is_usable(Text state) {
  constexpr auto kOut = std::to_array<Text>(
      {"down", "drain", "fail", "maint", "not_responding", "future", "inval", "reboot", "unknown"});
  return std::ranges::none_of(split(state, '+'), [&](Text flag) {
    return std::ranges::any_of(kOut, [&](Text out) { return flag.starts_with(out); });
  });
}

/// The rows of output whose fields cannot hold a '|'.
std::vector<std::vector<Text>> plain_rows(Text output, size_t fields) {
  std::vector<std::vector<Text>> rows;
  for (const Text line : split(output, '\n')) {
    if (auto row = split(line, '|'); row.size() == fields) {
      std::ranges::transform(row, row.begin(), trim);
      rows.push_back(std::move(row));
    }
  }
  return rows;
}

}  // namespace

Result<std::vector<QueuedJob>> read_queued_job(const Client& client, Text id) {
  auto jobs = read_jobs(client, {"--array", "--states=all", fmt::format("--jobs={}", id)});
  if (!jobs.ok()) {
    const bool absent = jobs.error().message.find("Invalid job id") != std::string::npos;
    return absent ? std::vector<QueuedJob>() : jobs;
  }
  // Asked for one component, squeue gives them all.
  if (!all_digits(id)) {
    std::erase_if(*jobs, [&](const QueuedJob& queued) { return queued.job.id != id; });
  }
  return jobs;
}

Result<std::vector<QueuedJob>> read_queue(const Client& client) {
  return read_jobs(client, {"--states=PENDING,RUNNING,SUSPENDED"});
}

Result<std::vector<PriorityFactor>> read_priority(const Client& client, const Job& job,
                                                  Text partition) {
  constexpr auto kFactors = std::to_array<Text>(
      {"age", "association", "fair_share", "job_size", "partition", "qos", "site", "nice"});
  TRY_ASSIGN(const std::string output, client.run({"sprio", "--noheader", "--jobs=" + job.raw_id,
                                                   "--format=%r|%A|%B|%F|%J|%P|%Q|%S|%N|%T"}));
  std::vector<PriorityFactor> factors;
  for (const auto& row : plain_rows(output, kFactors.size() + 2)) {
    if (row[0] != partition || !factors.empty()) {
      continue;
    }
    for (size_t place = 0; place < kFactors.size(); ++place) {
      if (const auto points = parse_real(row[place + 1])) {
        factors.push_back(
            {std::string(kFactors[place]), kFactors[place] == "nice" ? 0 - *points : *points});
      }
    }
    double resources = 0;
    for (const Text item : split(row.back(), ',')) {
      resources += parse_real(item.substr(item.find('=') + 1)).value_or(0);
    }
    factors.push_back({"resources", resources});
  }
  return factors;
}

Result<std::optional<FairShare>> read_fair_share(const Client& client, const Request& request) {
  TRY_ASSIGN(const std::string output,
             client.run({"sshare", "--noheader", "--parsable2", "--Users",
                         "--users=" + request.user, "--accounts=" + request.account,
                         "--format=User,Partition,FairShare,NormShares,EffectvUsage"}));
  std::optional<FairShare> found;
  for (const auto& row : plain_rows(output, 5)) {
    if (row[0] == request.user && (row[1] == request.partition || (row[1].empty() && !found))) {
      found = FairShare{parse_real(row[2]), parse_real(row[3]), parse_real(row[4])};
    }
  }
  return found;
}

Result<std::vector<NodeLoad>> read_node_loads(const Client& client) {
  constexpr auto kNodeFields =
      std::to_array<Text>({"NodeList", "PartitionName", "StateComplete", "Reason", "CPUsState",
                           "Memory", "AllocMem", "Gres", "GresUsed"});
  std::vector<NodeLoad> nodes;
  TRY(read_rows(client, {"sinfo", "--Node", "--exact", "--noconvert"}, kNodeFields, [&](Row row) {
    NodeLoad node{.name = text_of(row[0]),
                  .partition = text_of(row[1]),
                  .state = text_of(row[2]),
                  .note = row[3] == "none" ? "" : text_of(row[3]),
                  .usable = is_usable(row[2])};
    // Allocated, idle, other and total.
    if (const auto cpus = split(row[4], '/'); cpus.size() == 4) {
      node.free["cpu"] = quantity_of(cpus[1]).value_or(0);
    }
    node.free["mem"] =
        quantity_of(row[5], kMiB).value_or(0) - quantity_of(row[6], kMiB).value_or(0);
    count_gpus(row[7], 1, node.free);
    count_gpus(row[8], -1, node.free);
    nodes.push_back(std::move(node));
    return Status();
  }));
  return nodes;
}

Result<std::vector<Reservation>> read_reservations(const Client& client) {
  TRY_ASSIGN(const std::string output,
             client.run({"scontrol", "--oneliner", "show", "reservations"}));
  std::vector<Reservation> reservations;
  for (const Text line : split(output, '\n')) {
    std::map<Text, Text> values;
    for (Text word : split_words(line)) {
      const Text key = take_until(word, '=');
      values.emplace(key, word);
    }
    const auto start = time_of(values["StartTime"]);
    const auto end = time_of(values["EndTime"]);
    if (start && end) {
      reservations.push_back({text_of(values["ReservationName"]), *start, *end,
                              formats::expand_hosts(text_of(values["Nodes"])).value_or(Names())});
    }
  }
  return reservations;
}

}  // namespace jobfit::slurm
