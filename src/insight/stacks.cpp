#include "insight/stacks.h"

#include <algorithm>

namespace jobfit::insight {
namespace {

constexpr size_t kMostNamed = 5;
constexpr double kLeastShare = 0.01;

constexpr std::array<std::string_view, 5> kLibraryPaths = {
    "/site-packages/", "/dist-packages/", "/lib/python3", "/lib64/python3", "<frozen "};

/// The loops in which workers wait for work, by the ends of their files' and functions' names. A
/// forked worker still has its parent's frames above them.
constexpr std::pair<std::string_view, std::string_view> kPoolLoops[] = {
    {"/multiprocessing/pool.py", "worker"},
    {"/multiprocessing/resource_tracker.py", "main"},
    {"/multiprocessing/forkserver.py", "main"},
    {"/multiprocessing/managers.py", "serve_forever"},
    {"/concurrent/futures/thread.py", "_worker"},
    {"/concurrent/futures/process.py", "_process_worker"},
    {"/loky/process_executor.py", "_process_worker"},
    {"/torch/utils/data/_utils/worker.py", "_worker_loop"},
    // A library's thread that calls nothing of the user's.
    {"/threading.py", "_bootstrap_inner"},
};

constexpr std::array<std::string_view, 5> kWaysToAwaitOthers = {
    "/multiprocessing/", "/concurrent/futures/", "/threading.py", "/queue.py", "/joblib/"};

bool is_under(const CodeLine& line, std::span<const std::string_view> paths) {
  return std::ranges::any_of(
      paths, [&](std::string_view path) { return line.file.find(path) != std::string::npos; });
}

/// Not Python's own library, nor an installed package.
bool is_own_code(const CodeLine& line) {
  return !line.file.empty() && !is_under(line, kLibraryPaths);
}

bool is_pool_loop(const CodeLine& line) {
  return std::ranges::any_of(kPoolLoops, [&](const auto& loop) {
    return line.file.ends_with(loop.first) && line.function.ends_with(loop.second);
  });
}

std::vector<HotLine> heaviest(std::vector<HotLine> lines) {
  std::ranges::stable_sort(lines, std::greater(), &HotLine::amount);
  lines.resize(std::min(lines.size(), kMostNamed));
  std::erase_if(lines, [](const HotLine& each) { return each.share < kLeastShare; });
  return lines;
}

}  // namespace

Stacks::Stacks(const Profile& profile) : profile_(profile), facts_(profile.calls.size()) {
  for (StackId stack = 1; stack < facts_.size(); ++stack) {
    const CodeLine& line = profile.lines[profile.calls[stack].line];
    const Facts& outer = facts_[profile.calls[stack].caller];
    facts_[stack] = is_own_code(line)
                        ? Facts{stack}
                        : Facts{outer.own, outer.in_pool || is_pool_loop(line),
                                outer.awaits_child || line.file.ends_with("/subprocess.py"),
                                outer.awaits_others || is_under(line, kWaysToAwaitOthers)};
  }
}

Sleep Stacks::sleep_of(const Where& where) const {
  const Facts& facts = facts_[where.stack];
  if (facts.in_pool) {
    return Sleep::kIdle;
  }
  if (facts.awaits_child) {
    return where.main_thread ? Sleep::kMainForChild : Sleep::kOtherForChild;
  }
  if (facts.awaits_others) {
    return where.main_thread ? Sleep::kMainForOthers : Sleep::kOtherForOthers;
  }
  return where.main_thread ? Sleep::kOfMainThread : Sleep::kOfOtherThread;
}

std::vector<HotLine> Stacks::all_lines(const Weights& weights) const {
  std::map<uint32_t, std::map<uint32_t, double>> leaves_by_line;
  double total = 0;
  for (const auto& [stack, weight] : weights) {
    if (stack != 0 && weight > 0) {
      // What a forked worker's pool does is not the doing of the line that made the pool.
      const StackId own =
          facts_[stack].own != 0 && !facts_[stack].in_pool ? facts_[stack].own : stack;
      leaves_by_line[profile_.calls[own].line][profile_.calls[stack].line] += weight;
    }
    total += weight;
  }
  std::vector<HotLine> lines;
  for (const auto& [line, leaves] : leaves_by_line) {
    HotLine& hot = lines.emplace_back(HotLine{profile_.lines[line]});
    for (const auto& [leaf, weight] : leaves) {
      hot.amount += weight;
    }
    hot.share = hot.amount / total;
    const uint32_t leaf =
        std::ranges::max_element(leaves, {}, [](auto& each) { return each.second; })->first;
    if (leaf != line) {
      hot.leaf = profile_.lines[leaf];
    }
  }
  return lines;
}

std::vector<HotLine> Stacks::top_lines(const Weights& weights) const {
  return heaviest(all_lines(weights));
}

std::vector<HotLine> Stacks::top_functions(const Weights& weights) const {
  std::vector<HotLine> lines = all_lines(weights);
  std::ranges::stable_sort(lines, std::greater(), &HotLine::amount);
  std::map<std::pair<std::string_view, std::string_view>, size_t> places;
  std::vector<HotLine> functions;
  for (const HotLine& hot : lines) {
    const auto [place, is_new] =
        places.try_emplace({hot.line.function, hot.line.file}, functions.size());
    if (is_new) {
      functions.push_back(hot);
    } else {
      functions[place->second].amount += hot.amount;
      functions[place->second].share += hot.share;
    }
  }
  return heaviest(std::move(functions));
}

Profile without_idle_threads(Profile profile) {
  const Stacks stacks(profile);
  for (auto& [from, slice] : profile.slices) {
    std::erase_if(slice.spent, [&](const auto& entry) {
      return entry.first.doing == Doing::kWaiting && stacks.sleep_of(entry.first) == Sleep::kIdle;
    });
  }
  return profile;
}

}  // namespace jobfit::insight
