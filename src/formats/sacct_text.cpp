#include "formats/sacct_text.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "formats/hostlist.h"
#include "formats/sacct_columns.h"

namespace jobfit::formats {
namespace {

/// A fact, and the columns of which any one gives it.
struct Fact {
  std::string_view meaning;
  std::array<std::string_view, 4> columns;
};

constexpr auto kNeededFacts = std::to_array<Fact>({
    {"the job", {"JobID", "JobIDRaw"}},
    {"how it ended", {"State"}},
    {"how long it ran", {"Elapsed", "ElapsedRaw", "End"}},
    {"how long it ran", {"Elapsed", "ElapsedRaw", "Start"}},
});

constexpr auto kUsefulFacts = std::to_array<Fact>({
    {"whose job it is", {"User", "UID"}},
    {"which jobs are alike", {"JobName"}},
    {"the order of jobs", {"Submit"}},
    {"the order of jobs", {"End", "Start"}},
    {"the time limit", {"Timelimit", "TimelimitRaw"}},
    {"CPUs allocated", {"AllocCPUS", "NCPUS", "AllocTRES", "ReqCPUS"}},
    {"memory allocated", {"AllocTRES", "ReqTRES", "ReqMem"}},
    {"CPU use", {"TotalCPU", "UserCPU", "TRESUsageInTot", "AveCPU"}},
    {"memory use", {"MaxRSS", "TRESUsageInTot", "AveRSS", "TRESUsageInMax"}},
});

/// "123", "123_4", "123+0" or "123_[5-900:2%50]".
bool is_job_id(std::string_view id) {
  const size_t digits = std::ranges::find_if_not(id, is_digit) - id.begin();
  const std::string_view rest = id.substr(digits);
  const bool has_part = rest.size() > 1 && (rest[0] == '_' || rest[0] == '+');
  return digits > 0 &&
         (rest.empty() || (has_part && (all_digits(rest.substr(1)) || rest.starts_with("_["))));
}

std::optional<Bytes> total_requested_memory(const SacctRow& row) {
  const Request& request = row.job.request;
  std::optional<int64_t> parts = 1;
  if (row.memory_scope == 'c') {
    parts = request.cpus > 0 ? request.cpus : row.job.cpus_requested;
  } else if (row.memory_scope == 'n') {
    parts = request.nodes.value_or(1);
  }
  if (!row.requested_memory || !parts) {
    return std::nullopt;
  }
  return to_bytes(amount(*row.requested_memory) * amount(*parts));
}

/// Most columns are read into the step, for job rows too. This moves them to the job.
Status complete_job(SacctRow& row) {
  Job& job = row.job;
  Step& own = row.step;
  if (own.state == State::kUnknown) {
    return fail("State is empty");
  }
  job.state = own.state;
  job.start = own.start;
  job.end = own.end;
  if (own.elapsed) {
    job.elapsed = std::chrono::round<Seconds>(*own.elapsed);
  } else if (job.start && job.end && job.end < job.start && job.end != Time()) {
    return fail("End is before Start");
  }
  job.node_list = std::move(own.node_list);
  job.request.cpus = own.cpus;
  job.request.nodes = own.nodes > 0 ? own.nodes : row.requested_nodes;
  apply_tres(row.allocated, row.requested, job);
  if (!job.request.memory) {
    job.request.memory = total_requested_memory(row);
  }
  return {};
}

class SacctDialect : public Dialect {
 public:
  explicit SacctDialect(std::span<const std::string> keys) : keys_(keys.begin(), keys.end()) {
    for (size_t place = 0; place < keys.size(); ++place) {
      const SacctColumn* column = find_sacct_column(keys[place]);
      columns_.push_back(column);
      if (column != nullptr && column->read != nullptr) {
        job_cells_.push_back(place);
        if (column->for_steps) {
          step_cells_.push_back(place);
        }
      }
    }
    raw_id_ = place_of("JobIDRaw");
    id_ = place_of("JobID") ? place_of("JobID") : raw_id_;
    user_ = place_of("User");
  }

  Status check_columns(Reading& reading) const override {
    const auto complaint = [](const std::string& lacking) {
      return fail("the file lacks {}. This command gives every column that jobfit uses:\n  {}",
                  lacking, sacct_command());
    };
    if (const auto lacking = lacks(kNeededFacts); !lacking.empty()) {
      return complaint(lacking);
    }
    if (const auto lacking = lacks(kUsefulFacts); !lacking.empty()) {
      reading.warn(complaint(lacking).message);
    }
    return {};
  }

  Status parse(Row cells, Reading& reading, Record& record) const override {
    TRY(identify(cells, reading, record));
    if (record.kind == Record::Kind::kArrayRange) {
      return {};
    }
    SacctRow row{reading.cells, record.job, record.step};
    const bool is_job = record.kind == Record::Kind::kJob;
    for (const size_t place : is_job ? job_cells_ : step_cells_) {
      const std::string_view cell = cells[place];
      if (cell.empty()) {
        continue;
      }
      const Status read = columns_[place]->read(row, cell);
      if (cell.ends_with('+') && reading.summary.format == Format::kSacctTable) {
        if (!read.ok() || (is_job && columns_[place]->name != "State")) {
          reading.warn(
              fmt::format("the table cuts some values of {} short: sacct -P gives them whole",
                          columns_[place]->name));
        }
      } else if (!read.ok()) {
        return bad_cell(columns_[place]->name, cell, read.error());
      }
    }
    return is_job ? complete_job(row) : Status();
  }

  Status accept(Record&& record, Reading& reading) const override {
    if (record.kind == Record::Kind::kJob) {
      return reading.begin_job(std::move(record.job), std::move(record.step));
    }
    if (record.kind == Record::Kind::kStep) {
      return reading.add_step(record.job.id, std::move(record.step));
    }
    ++reading.summary.array_ranges;
    return {};
  }

  Status note_bad_row(Row cells, Reading& reading) const override {
    std::string_view step = *id_ < cells.size() ? cells[*id_] : "";
    const std::string_view job = take_until(step, '.');
    if (is_job_id(job) && !step.empty()) {
      return reading.add_step(job, {.name = std::string(step), .damaged = true});
    }
    return {};
  }

  [[nodiscard]] bool may_hold(size_t place, std::string_view mark) const override {
    using enum SacctColumn::Holds;
    const auto holds = columns_[place] != nullptr         ? columns_[place]->holds
                       : keys_[place].starts_with("tres") ? kList
                                                          : kWord;
    return holds == kAnything || (holds == kList && mark == ",") ||
           (holds == kWords && mark == " ");
  }

  [[nodiscard]] bool lists_fit(const Record& record) const override {
    const bool is_job = record.kind == Record::Kind::kJob;
    const std::string& list = is_job ? record.job.node_list : record.step.node_list;
    const auto nodes = is_job ? record.job.request.nodes : record.step.nodes;
    if (list.empty()) {
      return true;
    }
    const auto hosts = list.find('=') == std::string::npos ? expand_hosts(list) : std::nullopt;
    // Old versions of Slurm give the batch step the job's node count.
    return hosts && (!nodes || std::ssize(*hosts) == (record.step.name == "batch" ? 1 : *nodes));
  }

  [[nodiscard]] bool ignores(size_t place) const override {
    return columns_[place] == nullptr || columns_[place]->read == nullptr;
  }

 private:
  [[nodiscard]] std::optional<size_t> place_of(std::string_view name) const {
    const auto found = std::ranges::find(keys_, column_key(name));
    return found == keys_.end() || name.empty() ? std::nullopt
                                                : std::optional<size_t>(found - keys_.begin());
  }

  [[nodiscard]] std::string lacks(std::span<const Fact> facts) const {
    std::vector<std::string> lacking;
    for (const Fact& fact : facts) {
      std::string entry = fmt::format("{} ({})", fact.columns[0], fact.meaning);
      if (std::ranges::none_of(fact.columns,
                               [&](auto name) { return place_of(name).has_value(); }) &&
          std::ranges::find(lacking, entry) == lacking.end()) {
        lacking.push_back(std::move(entry));
      }
    }
    return join(lacking, ", ");
  }

  Status identify(Row cells, const Reading& reading, Record& record) const {
    std::string_view step = cells[*id_];
    const std::string_view id = take_until(step, '.');
    if (!is_job_id(id)) {
      return bad_cell("JobID", cells[*id_],
                      id.ends_with('+') ? fail("which the table cut short: run sacct with -P")
                                        : fail("not a job id such as 123, 123_4 or 123.batch"));
    }
    record.job.id = id;
    // Only job rows name the user. A spreadsheet turns step "123.0" into the number 123, and
    // other tools turn job 123 into "123.0".
    const bool names_user = user_ && !cells[*user_].empty();
    const Job* open = reading.open_job();
    const bool follows_job = open != nullptr && open->id == id;
    if (step.empty() && user_ && !names_user && follows_job && !open->request.user.empty()) {
      step = "0";
    } else if (step == "0" && names_user && !follows_job) {
      step = "";
    }
    if (id.find('[') != std::string_view::npos) {
      record = {.kind = Record::Kind::kArrayRange};
    } else if (!step.empty()) {
      record.kind = Record::Kind::kStep;
      for (const char c : step) {
        record.step.name += is_letter(c) ? static_cast<char>(c | 0x20) : c;
      }
    } else if (std::string_view raw = raw_id_ ? cells[*raw_id_] : ""; !raw.ends_with('+')) {
      record.job.raw_id = take_until(raw, '.');
      if (!record.job.raw_id.empty() && !all_digits(record.job.raw_id)) {
        return bad_cell("JobIDRaw", cells[*raw_id_], fail("not a number"));
      }
    }
    return {};
  }

  std::vector<std::string> keys_;
  std::vector<const SacctColumn*> columns_;
  std::vector<size_t> job_cells_;
  std::vector<size_t> step_cells_;
  std::optional<size_t> id_;
  std::optional<size_t> raw_id_;
  std::optional<size_t> user_;
};

}  // namespace

std::unique_ptr<Dialect> sacct_dialect(std::span<const std::string> keys) {
  return std::make_unique<SacctDialect>(keys);
}

std::string sacct_command() {
  return fmt::format(
      "SLURM_TIME_FORMAT=%s sacct --allusers --duplicates --parsable2 --noconvert "
      "--starttime=now-90days --format={} > sacct.txt",
      kWantedSacctColumns);
}

}  // namespace jobfit::formats
