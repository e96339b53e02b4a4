#include "store/nodes.h"

#include "base/pack.h"
#include "store/values.h"

namespace jobfit::store {
namespace {

// Each lists the parts of its type once, for packing and unpacking alike.
template <class Visit>
void for_each_part(Visit& visit, SlurmNode& node) {
  visit(node.name, node.state, node.reason, node.usable, node.partitions, node.cpus, node.memory,
        node.allocated_cpus, node.allocated_memory);
}
template <class Visit>
void for_each_part(Visit& visit, GpuPulse& gpu) {
  visit(gpu.uuid, gpu.model, gpu.busy, gpu.memory, gpu.memory_size, gpu.temperature, gpu.power);
}
template <class Visit>
void for_each_part(Visit& visit, JobPulse& job) {
  visit(job.stream, job.job_id, job.began, job.at, job.memory, job.gpus);
  for (size_t place = 0; place < JobPulse::kCounters.size(); ++place) {
    visit(job.counters[place], job.rates[place]);
  }
}

struct Packing {
  Packer out;

  template <class... Parts>
  void operator()(Parts&... parts) {
    (put(parts), ...);
  }
  void put(std::string& text) { out.text(text); }
  void put(int64_t& number) { out.number(number); }
  void put(bool& flag) { out.number(flag ? 1 : 0); }
  void put(Instant& at) { out.number(at.time_since_epoch().count()); }
  void put(std::optional<int64_t>& figure) { out.number(figure.value_or(-1) + 1); }
  void put(std::optional<Bytes>& size) { out.number(size.value_or(Bytes(-1)).count() + 1); }
  template <class T>
  void put(std::vector<T>& list) {
    out.number(list.size());
    for (T& item : list) {
      put(item);
    }
  }
  template <class T>
  void put(T& whole) {
    for_each_part(*this, whole);
  }
};

struct Unpacking {
  Unpacker in;

  template <class... Parts>
  void operator()(Parts&... parts) {
    (take(parts), ...);
  }
  void take(std::string& text) { text = in.text(); }
  void take(int64_t& number) { number = static_cast<int64_t>(in.number()); }
  void take(bool& flag) { flag = in.number() != 0; }
  void take(Instant& at) { at = Instant(Millis(static_cast<int64_t>(in.number()))); }
  template <class T>
  void take(std::optional<T>& figure) {
    if (const uint64_t code = in.number(); code > 0) {
      figure = T(static_cast<int64_t>(code - 1));
    }
  }
  template <class T>
  void take(std::vector<T>& list) {
    list.resize(in.count());
    for (T& item : list) {
      take(item);
    }
  }
  template <class T>
  void take(T& whole) {
    for_each_part(*this, whole);
  }
};

template <class T>
std::string packed(std::vector<T> list) {
  Packing packing;
  packing(list);
  return std::move(packing.out.bytes);
}

/// What is damaged is left out, and the next poll or push replaces it.
template <class T>
std::vector<T> unpacked(const Value& value) {
  Unpacking unpacking{Unpacker(bytes_in(value))};
  std::vector<T> list;
  unpacking(list);
  if (!unpacking.in.ok()) {
    list.clear();
  }
  return list;
}

}  // namespace

Status save_slurm_nodes(Database& database, const SlurmNodes& nodes) {
  TRY(database.run("DELETE FROM slurm_nodes"));
  return database.run("INSERT INTO slurm_nodes VALUES (?, ?, ?)",
                      {nodes.cluster, stored(nodes.taken), Blob{packed(nodes.nodes)}});
}

Result<std::optional<SlurmNodes>> read_slurm_nodes(Database& database) {
  std::optional<SlurmNodes> nodes;
  TRY(database.query("SELECT cluster, taken, packed FROM slurm_nodes", {}, [&](Values row) {
    nodes = {std::string(bytes_in(row[0])), time_in(row[1]), unpacked<SlurmNode>(row[2])};
    return Status();
  }));
  return nodes;
}

Status save_pulse(Database& database, const NodePulse& pulse) {
  return database.run(
      "INSERT INTO node_pulses VALUES (?, ?, ?, ?, ?) ON CONFLICT (node, cluster) DO UPDATE SET "
      "seen = excluded.seen, interval_s = excluded.interval_s, packed = excluded.packed",
      {pulse.node, pulse.cluster, stored(pulse.seen), stored(pulse.interval),
       Blob{packed(pulse.jobs)}});
}

Result<std::vector<NodePulse>> read_pulses(Database& database, std::string_view node) {
  std::vector<NodePulse> pulses;
  const Value name = node;
  TRY(database.query(
      fmt::format("SELECT cluster, node, seen, interval_s, packed FROM node_pulses {}",
                  node.empty() ? "" : "WHERE node = ?"),
      Values(&name, node.empty() ? 0 : 1), [&](Values row) {
        NodePulse& pulse = pulses.emplace_back();
        load(row[0], pulse.cluster);
        load(row[1], pulse.node);
        pulse.seen = time_in(row[2]);
        load(row[3], pulse.interval);
        pulse.jobs = unpacked<JobPulse>(row[4]);
        return Status();
      }));
  return pulses;
}

Result<std::vector<StoredMark>> read_gpu_marks(Database& database, std::optional<int64_t> job) {
  std::vector<StoredMark> marks;
  const Value row_of_job = stored(job);
  TRY(database.query(
      fmt::format("SELECT job, uuid, mark FROM gpu_marks {}", job ? "WHERE job = ?" : ""),
      Values(&row_of_job, job ? 1 : 0), [&](Values row) {
        StoredMark& mark = marks.emplace_back();
        load(row[0], mark.job);
        load(row[1], mark.uuid);
        load(row[2], mark.mark);
        return Status();
      }));
  return marks;
}

Status replace_gpu_marks(Database& database, int64_t job, std::span<const StoredMark> marks) {
  TRY(database.run("DELETE FROM gpu_marks WHERE job = ?", {job}));
  for (const StoredMark& each : marks) {
    TRY(database.run("INSERT INTO gpu_marks VALUES (?, ?, ?) ON CONFLICT DO NOTHING",
                     {job, each.uuid, each.mark}));
  }
  return {};
}

Status drop_old_pulses(Database& database, Time before) {
  TRY(database.run("DELETE FROM node_pulses WHERE seen < ?", {stored(before)}));
  return database.run(
      "DELETE FROM gpu_marks WHERE job NOT IN (SELECT seq FROM jobs WHERE ended IS NULL)");
}

Result<std::vector<RunningJob>> running_jobs(Database& database) {
  std::vector<RunningJob> jobs;
  const Value running = stored(State::kRunning);
  TRY(database.query(
      R"(SELECT seq, cluster, id, coalesce(raw_id, id), "user", account, name, node_list, start,
         nodes, cpus, mem_request_bytes, gpus, cpu_request_millis FROM jobs
         WHERE ended IS NULL AND state = ? ORDER BY seq)",
      {&running, 1}, [&](Values row) {
        RunningJob& job = jobs.emplace_back();
        size_t place = 0;
        [&](auto&... fields) {
          (load(row[place++], fields), ...);
        }(job.row, job.cluster, job.id, job.number, job.user, job.account, job.name, job.node_list,
          job.start, job.nodes, job.cpus, job.memory, job.gpus, job.cpu_millis);
        return Status();
      }));
  return jobs;
}

}  // namespace jobfit::store
