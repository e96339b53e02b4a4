#include "store/summaries.h"

#include <vector>

#include "job/kind.h"
#include "store/job_rows.h"

namespace jobfit::store {
namespace {

template <class Text, class Figure, class Summary>
void for_each_column(Summary& job, Text text, Figure figure) {
  text(job.cluster);
  text(job.user);
  text(job.account);
  text(job.partition);
  text(job.name);
  text(job.stem);
  text(job.array);
  figure(job.state);
  figure(job.date);
  figure(job.start);
  figure(job.elapsed);
  figure(job.time_limit);
  figure(job.cpus_chargeable);
  figure(job.cpus);
  figure(job.cpu_millis);
  figure(job.gpus);
  figure(job.memory);
  figure(job.peak_memory);
  figure(job.cpu_time);
  figure(job.gpu_time);
  if (job.gpus > 0) {
    text(job.gpu_model);
    figure(job.gpus_used);
    figure(job.gpu_joules);
    figure(job.card_memory);
    figure(job.gpu_memory_need);
  }
}

uint64_t encoded(State state) {
  return static_cast<uint64_t>(state);
}
uint64_t encoded(std::optional<int64_t> count) {
  return count ? *count + 1 : 0;
}
uint64_t encoded(std::optional<Time> time) {
  return time ? time->time_since_epoch().count() + 1 : 0;
}
template <class T>
uint64_t encoded(std::optional<T> quantity) {
  return quantity ? quantity->count() + 1 : 0;
}

void decode(uint64_t code, State& state) {
  state = static_cast<State>(code);
}
template <class T>
void decode(uint64_t code, std::optional<T>& field) {
  const auto value = static_cast<int64_t>(code - 1);
  if (code == 0) {
    field.reset();
  } else if constexpr (std::is_same_v<T, Time>) {
    field = Time(Seconds(value));
  } else {
    field = T(value);
  }
}

}  // namespace

void SummaryBlock::add(const Job& job) {
  const std::string stem = name_stem(job.request.name);
  const JobSummary summary = summarise(job, stem);
  const auto add_text = [&](std::string_view text) {
    if (const auto known = texts_.find(text); known != texts_.end()) {
      packer_.number(known->second);
      return;
    }
    texts_.emplace(text, texts_.size() + 1);
    packer_.number(0);
    packer_.text(text);
  };
  for_each_column(summary, add_text, [&](const auto& figure) { packer_.number(encoded(figure)); });
}

Status SummaryBlock::save(Database& database, int64_t block) const {
  return database.run(
      "INSERT INTO summaries VALUES (?, ?) ON CONFLICT (block) DO UPDATE SET packed = "
      "excluded.packed",
      {block, Blob{packer_.bytes}});
}

Result<SummaryBlock> summarise_block(Database& database, int64_t block) {
  SummaryBlock summaries;
  TRY(select_jobs(database, "WHERE seq >= ? AND seq < ? ORDER BY seq",
                  {block * kJobsABlock, (block + 1) * kJobsABlock}, [&](StoredJob&& stored) {
                    summaries.add(stored.job);
                    return Status();
                  }));
  return summaries;
}

Status restore_summaries(Database& database) {
  TRY_ASSIGN(const auto last, database.integer("SELECT max(block) FROM summaries"));
  TRY_ASSIGN(const int64_t jobs, count_jobs(database));
  for (int64_t block = 0; !last && block * kJobsABlock < jobs; ++block) {
    TRY_ASSIGN(const SummaryBlock summaries, summarise_block(database, block));
    TRY(summaries.save(database, block));
  }
  return {};
}

Status scan_summaries(Database& database, const std::function<void(const JobSummary&)>& visit) {
  std::vector<std::string_view> texts;
  return database.query(
      "SELECT block, packed FROM summaries ORDER BY block", {}, [&](Values row) -> Status {
        Unpacker packed(bytes_in(row[1]));
        JobSummary job{.row = integer_in(row[0]).value_or(0) * kJobsABlock};
        bool whole = true;
        texts.clear();
        const auto read_text = [&](std::string_view& text) {
          const uint64_t number = packed.number();
          whole = whole && number <= texts.size();
          text = number == 0 || !whole ? texts.emplace_back(packed.text()) : texts[number - 1];
        };
        for (; !packed.done(); ++job.row) {
          job.gpu_model = {};
          job.gpus_used = job.gpu_joules = std::nullopt;
          job.card_memory = job.gpu_memory_need = std::nullopt;
          for_each_column(job, read_text, [&](auto& figure) { decode(packed.number(), figure); });
          if (!whole || !packed.ok()) {
            return fail(
                "the store's summaries are damaged; restore a copy, or import into a new store");
          }
          visit(job);
        }
        return {};
      });
}

}  // namespace jobfit::store
