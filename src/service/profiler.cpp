#include "service/profiler.h"

#include <algorithm>
#include <filesystem>

#include "base/text.h"
#include "job/clock.h"

namespace jobfit::service {
namespace {

constexpr Seconds kSaveInterval(2);
constexpr Millis kGpuInterval(400);
constexpr Seconds kLongestKernelReading(1);
constexpr Seconds kServerPatience(2);
constexpr const char* kInjectionVariable = "CUDA_INJECTION64_PATH";

/// By CudaActivity::Kind.
constexpr std::array<std::string_view, 4> kCopyNames = {"", "copy to the GPU", "copy from the GPU",
                                                        "other copy"};

constexpr std::tuple<GpuMetric, Gauge, double> kGpuGauges[] = {
    {GpuMetric::kBusy, Gauge::kGpuBusy, 0.01},
    {GpuMetric::kSmActive, Gauge::kGpuSmActive, 0.01},
    {GpuMetric::kTensorActive, Gauge::kGpuTensorActive, 0.01},
    {GpuMetric::kMemoryActive, Gauge::kGpuMemoryActive, 0.01},
    {GpuMetric::kMemory, Gauge::kGpuMemory, 1}};

gpu::Owner owner_of(const MaybeRank& rank) {
  return rank ? 2 + static_cast<size_t>(rank->number) * kRankVariables.size() + rank->variable : 1;
}

/// Visits each slice that a span touches, with its part of the span.
template <class Visit>
void for_each_slice(ProfileBuilder& piece, Micros from, Micros until, Visit visit) {
  const Micros width = piece.profile.width;
  for (Micros end; from < until; from = end) {
    end = std::min(until, from - from % width + width);
    visit(piece.slice_at(Instant(std::chrono::floor<Millis>(from))), end - from);
  }
}

}  // namespace

Profiler::Profiler(const ProfileTarget& target, int64_t rate)
    : recorder(target.proc, target.cgroups, target.members, rate),
      gpus_([this](int pid) -> std::optional<gpu::Owner> {
        const auto rank = recorder.rank_of(pid);
        return rank ? owner_of(*rank) : gpu::kOutsider;
      }),
      gpus_taken_(wall_clock()),
      began_(gpus_taken_) {}

Profiler::~Profiler() {
  drop_cuda_folder();
}

void Profiler::drop_cuda_folder() {
  if (std::error_code ignored; !cuda_folder_.empty()) {
    std::filesystem::remove_all(std::exchange(cuda_folder_, ""), ignored);
  }
}

void Profiler::trace_cuda() {
  const auto prepare = [&]() -> Status {
    TRY_ASSIGN(const std::string library, formats::find_cuda_injection());
    if (const auto other = environment_value(kInjectionVariable); other && other != library) {
      return fail("{} names another tool: unset it", kInjectionVariable);
    }
    std::error_code ignored;
    std::string folder =
        std::filesystem::absolute(environment_value("TMPDIR").value_or("/tmp"), ignored) /
        "jobfit-cuda-XXXXXX";
    if (mkdtemp(folder.data()) == nullptr) {
      return fail("cannot make {}: {}", printable(folder), system_error_text());
    }
    setenv(kInjectionVariable, library.c_str(), 1);
    setenv(formats::kCudaFolderVariable, folder.c_str(), 1);
    cuda_.emplace(cuda_folder_ = folder);
    return {};
  };
  if (const Status status = prepare(); !status.ok()) {
    recorder.add_troubles({status.error().within("kernels are not recorded").message});
  }
}

void Profiler::note_gpus(const std::vector<gpu::Reading>& readings) {
  const std::vector<MaybeRank> ranks = recorder.ranks();
  for (const MaybeRank& rank : ranks) {
    gpus_.open(owner_of(rank));
  }
  gpus_.add(readings, {}, Deadline::clock::now());
  const Instant now = wall_clock();
  if (readings.empty() || abs(now - gpus_taken_) < kGpuInterval) {
    return;
  }
  const Instant from = std::max(std::exchange(gpus_taken_, now), now - Seconds(5));
  for (const MaybeRank& rank : ranks) {
    const std::vector<GpuUse> uses = gpus_.take(owner_of(rank), Deadline::clock::now());
    // A rank that opens every card works on one.
    const auto busiest =
        std::ranges::max_element(uses, {}, [](const GpuUse& use) { return use[GpuMetric::kBusy]; });
    if (busiest == uses.end()) {
      continue;
    }
    ProfileBuilder piece;
    for_each_slice(piece, from.time_since_epoch(), now.time_since_epoch(),
                   [&](Slice& slice, Micros part) {
                     for (const auto& [metric, gauge, scale] : kGpuGauges) {
                       if (const auto value = (*busiest)[metric]) {
                         slice.note(gauge, amount(*value) * scale, amount(part.count()) / 1e6);
                       }
                     }
                   });
    recorder.add(rank, piece.profile);
  }
}

void Profiler::read_kernels() {
  using Kind = formats::CudaActivity::Kind;
  for (const Deadline end = deadline_in(kLongestKernelReading); Deadline::clock::now() < end;) {
    const std::vector<formats::CudaActivity> batch = cuda_->take();
    if (batch.empty()) {
      break;
    }
    saw_cuda_ = true;
    const auto within_run =
        [first = Micros(began_.time_since_epoch()),
         last = Micros((wall_clock() + Seconds(1)).time_since_epoch())](int64_t nanoseconds) {
          // Each end is rounded alike, so that many kernels shorter than a microsecond still add
          // up.
          return std::max(first, std::min(Micros(nanoseconds / 1000), last));
        };
    std::map<MaybeRank, ProfileBuilder> pieces;
    for (const formats::CudaActivity& each : batch) {
      ProfileBuilder& piece = pieces[recorder.rank_of(each.pid).value_or(MaybeRank())];
      const bool is_kernel = each.kind == Kind::kKernel;
      const std::string_view name =
          is_kernel ? std::string_view(each.name) : kCopyNames[static_cast<size_t>(each.kind)];
      const Where where{piece.call(0, {std::string(name)}),
                        is_kernel ? Doing::kKernel : Doing::kCopy};
      int64_t bytes = std::clamp<int64_t>(each.bytes, 0, kMaxBytes);
      for_each_slice(piece, within_run(each.start), within_run(each.end),
                     [&](Slice& slice, Micros part) {
                       slice.spent[where] += {part, std::exchange(bytes, 0)};
                     });
    }
    for (const auto& [rank, piece] : pieces) {
      recorder.add(rank, piece.profile);
    }
  }
  recorder.add_troubles(cuda_->take_troubles());
}

void Profiler::save(const Stream& job, bool finished) {
  for (const MaybeRank& rank : job.job_id.empty() ? std::vector<MaybeRank>() : recorder.ranks()) {
    ProfileSpool& spool = spools_[rank];
    const bool whole = finished || spool.wants_whole();
    Profile profile = recorder.take(rank, whole);
    if (whole) {
      profile.stream.cluster = job.cluster;
      profile.stream.node = job.node;
      profile.stream.job_id = job.job_id;
    } else if (profile.slices.empty()) {
      continue;
    }
    if (const Status status = whole ? spool.replace(profile, finished) : spool.add(profile);
        !status.ok()) {
      recorder.add_troubles({status.error().within("the profile may not be kept").message});
    }
  }
}

void Profiler::tend(const Stream& job) {
  if (cuda_) {
    read_kernels();
  }
  if (Deadline::clock::now() >= next_save_) {
    save(job, false);
    next_save_ = deadline_in(kSaveInterval);
  }
}

void Profiler::finish(const Stream& job) {
  if (!recorder.stop()) {
    recorder.add_troubles({"a process could not be read to the end, as when a file system hangs"});
  }
  if (recorder.ranks().empty() && recorder.troubles().empty()) {
    recorder.add_troubles(
        {"no Python was seen, so there are no stacks. It may have ended too soon to be found. "
         "Otherwise, jobfit profile reads CPython 3.9 to 3.14 on this node, so put it after srun "
         "or mpirun, not before"});
  }
  if (cuda_) {
    read_kernels();
    if (!saw_cuda_) {
      recorder.add_troubles(
          {"no kernel or copy was recorded: no process used CUDA, or one that "
           "did could not load the library or reach " +
           printable(cuda_folder_)});
    }
    drop_cuda_folder();
  }
  save(job, true);
}

void Profiler::send(const Stream& job, const Settings& settings) {
  if (settings.server.empty() || !is_of_slurm(job) || spools_.empty()) {
    return;
  }
  // Each task of a job sends its own, though they share a folder.
  std::set<int64_t> own;
  for (const Profile& profile : recorder.profiles()) {
    own.insert(profile.stream.id);
  }
  auto api = Api::open(settings, store::Store::IfAbsent::kPretend, kServerPatience);
  recorder.add_troubles(
      api.ok()
          ? send_profiles(*api, [&](const Stream& each) { return own.contains(each.id); }).troubles
          : std::vector{api.error().within("the profile is kept for jobfit sync").message});
}

}  // namespace jobfit::service
