#include "pyprof/process.h"

#include <pthread.h>

#include <algorithm>
#include <set>

#include "pyprof/stack.h"

namespace jobfit::pyprof {
namespace {

constexpr size_t kMostRealms = 64;
constexpr size_t kMostThreads = 4096;
/// Each takes microseconds, so all are of the same moment of the job.
constexpr int kMostAttempts = 16;
/// After this many samples without running, a thread is polled only on a sign that it ran.
constexpr int64_t kDormantAfter = 50;
constexpr int kMostUnmatchedListings = 500;
/// From the GIL's `locked` to its end: that, a count, and two conditions with their mutexes.
constexpr size_t kGilTail = 16 + 2 * (sizeof(pthread_cond_t) + sizeof(pthread_mutex_t));

size_t thread_size(const Layout& layout) {
  return sizeof(Address) +
         std::max({layout.thread_next, layout.thread_interpreter, layout.thread_pthread,
                   layout.thread_native_id, layout.thread_frame});
}

/// The words at some addresses, in one system call.
template <size_t kCount>
std::optional<std::array<uint64_t, kCount>> read_words(const Memory& memory,
                                                       const Address (&addresses)[kCount]) {
  std::array<Region, kCount> regions;
  for (size_t i = 0; i < kCount; ++i) {
    regions[i] = {addresses[i], sizeof(uint64_t)};
  }
  std::array<uint64_t, kCount> words;
  if (memory.read(regions, reinterpret_cast<char*>(words.data())) != kCount) {
    return std::nullopt;
  }
  return words;
}

std::optional<int64_t> cpu_time_of(int pid) {
  clockid_t clock = 0;
  timespec time = {};
  if (clock_getcpuclockid(pid, &clock) != 0 || clock_gettime(clock, &time) != 0) {
    return std::nullopt;
  }
  return time.tv_sec * 1'000'000'000 + time.tv_nsec;
}

}  // namespace

bool Process::is_same_program() const {
  return memory_.read<uint64_t>(runtime_.token_address) == runtime_.token;
}

bool Process::is_unmatched() const {
  return unmatched_listings_ >= kMostUnmatchedListings;
}

bool Process::read_realms() {
  const Layout& layout = runtime_.layout;
  const auto start =
      read_words(memory_, {runtime_.token_address, runtime_.address + layout.runtime_interpreters});
  if (!start || (*start)[0] != runtime_.token) {
    return false;
  }
  size_t count = 0;
  for (Address address = (*start)[1]; address != 0 && count < kMostRealms; ++count) {
    const auto words = read_words(
        memory_, {address + layout.interpreter_next, address + layout.interpreter_threads,
                  address + std::max(layout.interpreter_gil, 0)});
    if (!words) {
      break;
    }
    const auto [next, first_thread, own_gil] = *words;
    Realm realm{address, first_thread,
                layout.runtime_gil == kAbsent ? own_gil : runtime_.address + layout.runtime_gil};
    const auto gil =
        read_words(memory_, {realm.gil + layout.gil_holder, realm.gil + layout.gil_locked});
    if (gil && static_cast<int32_t>((*gil)[1]) == 1) {
      realm.holder = (*gil)[0];
    }
    realms_.resize(std::max(realms_.size(), count + 1));
    // A new thread always goes to the front of its list.
    relist_ |= realms_[count].address != address || realms_[count].first_thread != first_thread;
    realms_[count] = realm;
    address = next;
  }
  relist_ |= realms_.size() != count;
  realms_.resize(count);
  return true;
}

Process::Identity Process::identity_in(Address state, const char* bytes) const {
  const Layout& layout = runtime_.layout;
  return {state, field<Address>(bytes, layout.thread_interpreter),
          field<Address>(bytes, layout.thread_pthread),
          layout.thread_native_id == kAbsent ? 0 : field<uint64_t>(bytes, layout.thread_native_id)};
}

void Process::list_threads() {
  relist_ = false;
  std::map<Identity, Thread> known;
  for (Thread& thread : std::exchange(threads_, {})) {
    const Identity identity = thread.identity;
    known.emplace(identity, std::move(thread));
  }
  std::set<Address> seen;
  bool ids_are_fresh = false;
  std::array<char, kLargestHeader> bytes;
  for (const Realm& realm : realms_) {
    for (Address state = realm.first_thread;
         state != 0 && seen.size() < kMostThreads && seen.insert(state).second;
         state = field<Address>(bytes.data(), runtime_.layout.thread_next)) {
      const bool read = memory_.read({state, thread_size(runtime_.layout)}, bytes.data());
      const Identity identity = read ? identity_in(state, bytes.data()) : Identity();
      if (identity.realm != realm.address) {
        relist_ = true;
        break;
      }
      if (auto old = known.extract(identity)) {
        threads_.push_back(std::move(old.mapped()));
        continue;
      }
      if (!std::exchange(ids_are_fresh, true)) {
        task_ids_.refresh();
      }
      if (const auto id = task_ids_.find(memory_, identity.native_id, identity.pthread)) {
        threads_.push_back({identity, Task(pid_, *id)});
      } else {
        // It has not started yet, or this is a child that still has its parent's list.
        relist_ = true;
      }
    }
  }
  unmatched_listings_ = threads_.empty() && !seen.empty()
                            ? std::min(unmatched_listings_ + 1, kMostUnmatchedListings)
                            : 0;
  // The states of one thread in several realms come together, the newest realm's first.
  std::ranges::stable_sort(threads_, {}, [](const Thread& thread) { return thread.task.id(); });
}

bool Process::read_stack(Shared& shared, Thread& thread, bool last_resort) {
  const Layout& layout = runtime_.layout;
  Snapshot& snapshot = shared.snapshot;
  std::array<char, kLargestHeader> bytes;
  snapshot.take(memory_, thread.blocks);
  if (!snapshot.read(memory_, {thread.identity.state, thread_size(layout)}, bytes.data()) ||
      identity_in(thread.identity.state, bytes.data()) != thread.identity) {
    relist_ = true;
    thread.stack.clear();
    return true;
  }
  auto innermost = field<Address>(bytes.data(), layout.thread_frame);
  if (layout.cframe_frame != kAbsent && innermost != 0) {
    const auto follow = [&](int offset) {
      return snapshot.read(memory_, {innermost + offset, sizeof innermost},
                           reinterpret_cast<char*>(&innermost));
    };
    // A C frame is linked in before it is filled. If the thread lost its CPU just then, no attempt
    // will see more, and the C frame before it has the stack.
    if ((last_resort && !follow(layout.cframe_previous)) || !follow(layout.cframe_frame) ||
        (last_resort && innermost == 0)) {
      return false;
    }
  }
  const Walk walk = walk_frames(memory_, layout, snapshot, innermost, shared.raw_frames);
  snapshot.list_used(thread.blocks);
  if (walk == Walk::kTorn ||
      !codes_.name(memory_, runtime_, shared.raw_frames, shared.frames, thread.stack)) {
    return false;
  }
  if (walk == Walk::kCut) {
    thread.stack.insert(thread.stack.begin(), FrameTable::kCut);
  }
  return true;
}

const Process::Realm* Process::realm_of(const Thread& thread) const {
  const auto realm = std::ranges::find(realms_, thread.identity.realm, &Realm::address);
  return realm == realms_.end() ? nullptr : &*realm;
}

int64_t Process::polled_cpu_time() const {
  int64_t sum = 0;
  for (const Thread& thread : threads_) {
    sum += thread.task.cpu_time();
  }
  return sum;
}

bool Process::update(Shared& shared, Thread& thread) {
  const Realm* realm = realm_of(thread);
  const Task::News news =
      realm == nullptr ? Task::News::kGone
                       : thread.task.poll({realm->gil + runtime_.layout.gil_locked, kGilTail},
                                          realm->holder == thread.identity.state);
  if (news == Task::News::kGone) {
    // The next thread may get the same state and pthread_t, and must not be taken for this one.
    thread.identity = {};
    relist_ = true;
    return true;
  }
  if (news == Task::News::kNone && thread.is_whole) {
    return true;
  }
  thread.idle_for = 0;
  thread.is_whole = false;
  for (int attempt = 1; attempt <= kMostAttempts && !thread.is_whole; ++attempt) {
    thread.is_whole = read_stack(shared, thread, attempt == kMostAttempts);
  }
  return thread.is_whole || is_same_program();
}

bool Process::sample(Shared& shared, const std::function<void(const ThreadSample&)>& visit) {
  if (!read_realms()) {
    return false;
  }
  if (relist_) {
    list_threads();
  }
  codes_.start_sample();
  bool any_dormant = false;
  for (Thread& thread : threads_) {
    if (++thread.idle_for > kDormantAfter) {
      any_dormant = true;
    } else if (!update(shared, thread)) {
      return false;
    }
  }
  // The process's clock is the sum of its threads' to the nanosecond. So if those just polled
  // account for all of its advance, no other has run.
  const auto total = any_dormant ? cpu_time_of(pid_) : std::nullopt;
  if (any_dormant && (!total || *total - polled_cpu_time() != other_cpu_time_)) {
    for (Thread& thread : threads_) {
      if (thread.idle_for > kDormantAfter && !update(shared, thread)) {
        return false;
      }
    }
    other_cpu_time_ = total ? std::optional(*total - polled_cpu_time()) : std::nullopt;
  }

  int last_given = 0;
  for (const Thread& thread : threads_) {
    const Realm* realm = realm_of(thread);
    const int id = thread.task.id();
    if (realm == nullptr || id == last_given) {
      continue;
    }
    if (!thread.is_whole) {
      ++shared.counts.torn;
    } else if (!thread.stack.empty()) {
      ++shared.counts.stacks;
      last_given = id;
      const Activity activity = thread.task.activity();
      // The GIL was read first, and may have been handed over since.
      visit({.pid = pid_,
             .thread = id,
             .is_main = id == pid_,
             .activity = activity,
             .holds_gil =
                 realm->holder == thread.identity.state && activity != Activity::kWaitingForGil,
             .stack = thread.stack});
    }
  }
  return true;
}

}  // namespace jobfit::pyprof
