#include "formats/slurm_json.h"

#include <nlohmann/json.hpp>

#include "base/text.h"
#include "formats/json_stream.h"
#include "formats/tres.h"

namespace jobfit::formats {
namespace {

using Json = nlohmann::json;

/// Reads fields by dotted path, in whichever shape this version of Slurm gives them, and keeps
/// the first that has the wrong type.
class JsonFields {
 public:
  explicit JsonFields(const Json& root) : root_(root) {}

  [[nodiscard]] const Json& at(std::string_view path) const {
    static const Json kAbsent;
    const Json* value = &root_;
    while (!path.empty()) {
      const auto found = value->find(take_until(path, '.'));
      if (found == value->end()) {
        return kAbsent;
      }
      value = &*found;
    }
    return *value;
  }

  /// Plain or {set, infinite, number}. Slurm's markers for no value are negative or huge.
  std::optional<int64_t> number(std::string_view path, int64_t most = kMaxCount) {
    const Json* value = &at(path);
    if (value->is_object()) {
      const JsonFields boxed(*value);
      if (boxed.at("set") == false || boxed.at("infinite") == true) {
        return std::nullopt;
      }
      value = &boxed.at("number");
    }
    std::optional<double> real;
    bool blank = value->is_null();
    if (value->is_number()) {
      real = value->get<double>();
    } else if (value->is_string()) {
      const auto& text = value->get_ref<const std::string&>();
      real = parse_real(text);
      blank = text.empty();
    }
    if (!real && !blank) {
      complain(path, "a number");
    }
    return real >= 0 && real <= amount(most) ? std::optional(static_cast<int64_t>(*real))
                                             : std::nullopt;
  }

  std::string text(std::string_view path) {
    const Json& value = at(path);
    if (value.is_structured()) {
      complain(path, "text");
    }
    if (value.is_number_integer()) {
      return value.dump();
    }
    return value.is_string() ? clean_text(trim(value.get_ref<const std::string&>())) : "";
  }

  std::optional<Time> time(std::string_view path) {
    constexpr int64_t kSlurmNoValue = 0xfffffffe;
    const auto seconds = number(path, kSlurmNoValue - 1);
    return seconds > 0 ? std::optional(Time(Seconds(*seconds))) : std::nullopt;
  }

  /// {seconds, microseconds}.
  Millis cpu_time(const std::string& path) {
    return Millis(number(path + ".seconds", kMaxSeconds).value_or(0) * 1000 +
                  number(path + ".microseconds", kMaxSeconds).value_or(0) / 1000);
  }

  /// A name, or from 23.11 a list of a base state and flags, as in ["PENDING", "REQUEUED"].
  State state(std::string_view path) {
    const Json& value = at(path);
    State state = State::kUnknown;
    for (const Json& name : value) {
      const auto parsed = name.is_string() ? parse_state(name.get<std::string>()) : std::nullopt;
      if (parsed && (state == State::kUnknown || *parsed >= State::kRequeued)) {
        state = *parsed;
      }
    }
    return state;
  }

  /// Calls `visit(type, name, count)` for each entry of a list of trackable resources.
  template <class Visit>
  void for_each_tres(std::string_view path, Visit visit) {
    for (const Json& entry : at(path)) {
      JsonFields fields(entry);
      if (const auto count = fields.number("count", kMaxBytes)) {
        visit(fields.text("type"), fields.text("name"), *count);
      } else if (!fields.status.ok()) {
        complain(path, "a list of counts");
      }
    }
  }

  Status status;

 private:
  void complain(std::string_view path, std::string_view kind) {
    if (status.ok()) {
      status = fail("{} is {}, not {}", path, quote(at(path).dump()), kind);
    }
  }

  const Json& root_;
};

Tres tres_at(JsonFields& fields, std::string_view path) {
  Tres tres;
  fields.for_each_tres(path, [&](const std::string& type, const std::string& name, int64_t count) {
    tres.complete = true;
    if (type == "mem") {
      tres.memory = to_bytes(amount(count) * kMiB);
    } else if (count > kMaxCount) {
      return;
    } else if (type == "cpu") {
      tres.cpus = count;
    } else if (type == "node") {
      tres.nodes = count;
    } else if (type == "gres") {
      tres.add_gres(name, count);
    }
  });
  return tres;
}

/// "123.batch" from 23.02; before, "batch" or a number, alone or within an object.
std::string step_name(JsonFields& fields) {
  const std::string id =
      fields.text(fields.at("step.id").is_object() ? "step.id.step_id" : "step.id");
  return id.substr(id.find('.') + 1);
}

Step step_of(const Json& json) {
  JsonFields fields(json);
  Step step{.name = step_name(fields),
            .start = fields.time("time.start"),
            .end = fields.time("time.end"),
            .tasks = fields.number("tasks.count"),
            .cpus = tres_at(fields, "tres.allocated").cpus,
            .nodes = fields.number("nodes.count"),
            .node_list = fields.text("nodes.range"),
            .cpu_time = fields.cpu_time("time.total"),
            .user_cpu = fields.cpu_time("time.user"),
            .system_cpu = fields.cpu_time("time.system"),
            .state = fields.state("state")};
  if (const auto elapsed = fields.number("time.elapsed")) {
    step.elapsed = Seconds(*elapsed);
  }
  // "requested" is the JSON's name for TRESUsageIn. Its memory is in bytes, its CPU time in ms.
  const auto read_memory = [&](std::string_view path, std::optional<Bytes>& target) {
    fields.for_each_tres(path, [&](const std::string& type, const std::string&, int64_t count) {
      target = type == "mem" ? Bytes(count) : target;
    });
  };
  read_memory("tres.requested.max", step.max_rss);
  read_memory("tres.requested.average", step.average_rss);
  read_memory("tres.requested.total", step.total_rss);
  fields.for_each_tres("tres.requested.total",
                       [&](const auto& type, const auto& name, int64_t count) {
                         if (type == "cpu" && count <= kMaxSeconds) {
                           step.sampled_cpu = Millis(count);
                         } else if (name == "gpumem") {
                           step.gpu_memory = Bytes(count);
                         } else if (name == "gpuutil") {
                           step.gpu_percent = count;
                         }
                       });
  step.damaged = !fields.status.ok();
  return step;
}

std::optional<Bytes> memory_asked_in(JsonFields& fields, const Job& job) {
  const auto megabytes = [](std::optional<int64_t> each, std::optional<int64_t> parts) {
    return each > 0 && parts > 0 ? std::optional(to_bytes(amount(*each) * amount(*parts) * kMiB))
                                 : std::nullopt;
  };
  const auto cpus = job.request.cpus ? job.request.cpus : job.cpus_requested;
  const auto per_cpu = megabytes(fields.number("required.memory_per_cpu"), cpus);
  // Before 23.02, "memory" does not say if it is for each CPU or node, so only TRES can tell.
  return per_cpu
             ? per_cpu
             : megabytes(fields.number("required.memory_per_node"), job.request.nodes.value_or(1));
}

void read_exit(JsonFields& fields, Job& job) {
  job.exit_code = fields.number("exit_code.return_code").value_or(0);
  const auto signal = fields.number("exit_code.signal.id");
  job.exit_signal = signal ? signal : fields.number("exit_code.signal.signal_id").value_or(0);
  // 22.05 gives success as the exit code of a job whose batch script failed.
  if (fields.at("exit_code").is_null() ||
      (job.state == State::kFailed && job.exit_code == 0 && job.exit_signal == 0)) {
    job.exit_code.reset();
    job.exit_signal.reset();
  }
}

/// Nullopt for a range of array elements that have not started.
Result<std::optional<Job>> job_of(const Json& json) {
  JsonFields fields(json);
  if (!fields.at("job_state").is_null()) {
    return fail(
        "this is a queue entry (squeue, scontrol or /slurm/), not an accounting record: "
        "use sacct --json or /slurmdb/");
  }
  constexpr int64_t kMaxJobId = 0xfffffffd;
  const auto raw_id = fields.number("job_id", kMaxJobId);
  Job job{.cluster = fields.text("cluster"), .state = fields.state("state.current")};
  TRY(fields.status);
  if (!raw_id || job.state == State::kUnknown) {
    return fail("the entry has no {}", raw_id ? "known state.current" : "job_id");
  }
  job.id = job.raw_id = std::to_string(*raw_id);
  if (const auto array = fields.number("array.job_id", kMaxJobId); array > 0) {
    if (const auto element = fields.number("array.task_id")) {
      job.id = fmt::format("{}_{}", *array, *element);
    } else if (fields.number("time.elapsed").value_or(0) == 0) {
      return std::nullopt;
    }
  } else if (const auto leader = fields.number("het.job_id", kMaxJobId); leader > 0) {
    job.id = fmt::format("{}+{}", *leader, fields.number("het.job_offset").value_or(0));
  }
  job.request = {.user = fields.text("user"),
                 .account = fields.text("account"),
                 .name = fields.text("name"),
                 .partition = fields.text("partition"),
                 .qos = fields.text("qos"),
                 .features = fields.text("constraints"),
                 .nodes = fields.number("allocation_nodes")};
  if (job.request.user.empty()) {
    job.request.user = fields.text("association.user");
  }
  if (const auto minutes = fields.number("time.limit")) {
    job.request.time_limit = std::chrono::minutes(*minutes);
  }
  job.cpus_requested = fields.number("required.CPUs");
  apply_tres(tres_at(fields, "tres.allocated"), tres_at(fields, "tres.requested"), job);
  if (!job.request.memory) {
    job.request.memory = memory_asked_in(fields, job);
  }
  job.submit = fields.time("time.submission");
  job.start = fields.time("time.start");
  job.end = fields.time("time.end");
  if (const auto elapsed = fields.number("time.elapsed")) {
    job.elapsed = Seconds(*elapsed);
  }
  if (std::string nodes = fields.text("nodes"); !nodes.starts_with("None")) {
    job.node_list = std::move(nodes);
  }
  read_exit(fields, job);
  TRY(fields.status);
  return job;
}

class JsonReader {
 public:
  explicit JsonReader(Reading& reading) : reading_(reading) {}

  Status run() {
    return stream_json(
        reading_.lines,
        {.step = [this](const Json& step) { return keep_step("", step_of(step), steps_); },
         .job = [this](const Json& job, int64_t line) { return add_job(job, line); },
         .document = [this](const Json& rest, int64_t line) { return end_document(rest, line); }});
  }

 private:
  Status add_job(const Json& json, int64_t line) {
    std::vector<Step> steps = std::exchange(steps_, {});
    auto job = job_of(json);
    if (!job.ok()) {
      return reading_.reject(line, job.error().message);
    }
    if (!*job) {
      ++reading_.summary.array_ranges;
      return {};
    }
    const std::string id = (*job)->id;
    if (std::ranges::any_of(steps, &Step::damaged)) {
      TRY(reading_.reject(line, fmt::format("a step of job {} has a field of the wrong type", id)));
    }
    TRY(reading_.begin_job(**std::move(job),
                           {.cpu_time = JsonFields(json).cpu_time("time.total")}));
    for (Step& step : steps) {
      TRY(reading_.add_step(id, std::move(step)));
    }
    return {};
  }

  Status end_document(const Json& rest, int64_t line) {
    const JsonFields fields(rest);
    if (!fields.at("job_id").is_null()) {
      return add_job(rest, line);  // One job a document, as `jq '.jobs[]'` gives.
    }
    for (const Json& error : fields.at("errors")) {
      JsonFields said(error);
      reading_.warn(fmt::format("Slurm reported an error in place of some jobs: {}",
                                quote(said.text("error") + " " + said.text("description"))));
    }
    const Json& left = rest.is_array() ? rest : fields.at("jobs");
    if (!left.is_array()) {
      return fail("the JSON has no list of \"jobs\", so it is not from sacct --json or /slurmdb/");
    }
    return left.empty()
               ? Status()
               : reading_.reject(line, "the list of jobs has entries that are not objects");
  }

  Reading& reading_;
  std::vector<Step> steps_;
};

}  // namespace

bool starts_json(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size()));
  const std::string_view rest = trim(text.substr(text.empty() ? 0 : 1));
  if (text.starts_with('{')) {
    return rest.empty() || rest.starts_with('"') || rest.starts_with('}');
  }
  return text.starts_with('[') &&
         (rest.starts_with('{') || rest.starts_with('[') || rest.starts_with(']'));
}

Status read_slurm_json(Reading& reading) {
  reading.summary.format = Format::kSlurmJson;
  return JsonReader(reading).run();
}

}  // namespace jobfit::formats
