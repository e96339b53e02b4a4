#include "agent/watcher.h"

#include <sys/epoll.h>
#include <sys/inotify.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>

#include "agent/log.h"

namespace jobfit::agent {
namespace {

/// Only the last task's end matters, and others are watched in place of those that end before it.
constexpr size_t kMostTasksWatched = 8;

File handle_of_process(int pid) {
  // It is the same on every architecture, and glibc 2.28's headers lack it.
  constexpr int kPidfdOpen = 434;
  return File(static_cast<int>(syscall(kPidfdOpen, pid, 0)));
}

}  // namespace

Result<Watcher> Watcher::open(int stop) {
  Watcher watcher(File(epoll_create1(EPOLL_CLOEXEC)), stop);
  if (!watcher.listen_to(stop)) {
    return fail("cannot wait for events: {}", system_error_text());
  }
  watcher.changes_ = File(inotify_init1(IN_NONBLOCK | IN_CLOEXEC));
  if (watcher.changes_.is_open()) {
    watcher.listen_to(watcher.changes_.descriptor());
  }
  return watcher;
}

bool Watcher::listen_to(int descriptor) {
  epoll_event event{.events = EPOLLIN, .data = {.fd = descriptor}};
  return epoll_ctl(events_.descriptor(), EPOLL_CTL_ADD, descriptor, &event) == 0;
}

void Watcher::watch(const Watch& watch) {
  const int number = inotify_add_watch(changes_.descriptor(), watch.folder.c_str(),
                                       IN_CREATE | IN_DELETE | IN_MOVE | IN_ONLYDIR);
  if (number >= 0) {
    watches_.insert_or_assign(number, watch);
  } else if (errno != ENOENT && !std::exchange(warned_, true)) {
    log("cannot watch {}, so new jobs are noticed only at each sample: {}", watch.folder,
        changes_.is_open() ? system_error_text() : "inotify is not to be had");
  }
}

void Watcher::watch_for_roots(const std::string& folder) {
  watch({Purpose::kRoots, 0, folder});
}

void Watcher::watch_for_jobs(const std::string& folder) {
  watch({Purpose::kJobs, 0, folder});
}

void Watcher::watch_job(Key job, const std::string& folder) {
  watch({Purpose::kSteps, job, folder});
}

void Watcher::watch_tasks(Key job, const std::vector<int>& pids) {
  std::set<int> wanted(pids.begin(), pids.begin() + std::min(pids.size(), kMostTasksWatched));
  std::erase_if(tasks_, [&](const auto& task) {
    return task.second.job == job && wanted.erase(task.second.pid) == 0;
  });
  for (const int pid : wanted) {
    File handle = handle_of_process(pid);
    const int descriptor = handle.descriptor();
    if (handle.is_open() && listen_to(descriptor)) {
      tasks_[descriptor] = {job, pid, std::move(handle)};
    }
  }
}

void Watcher::forget(Key job) {
  watch_tasks(job, {});
  // A watch can outlive its cgroup, and then holds it in memory.
  std::erase_if(watches_, [&](const auto& entry) {
    const auto& [number, watch] = entry;
    const bool over = watch.purpose == Purpose::kSteps ? watch.job == job
                                                       : access(watch.folder.c_str(), F_OK) != 0;
    if (over) {
      inotify_rm_watch(changes_.descriptor(), number);
    }
    return over;
  });
}

void Watcher::read_changes(News& news) {
  alignas(inotify_event) std::array<char, 4096> buffer;
  const ssize_t size = read(changes_.descriptor(), buffer.data(), buffer.size());
  for (ssize_t at = 0; at < size;) {
    const auto* event = reinterpret_cast<const inotify_event*>(buffer.data() + at);
    const std::string_view name = event->len > 0 ? buffer.data() + at + sizeof(*event) : "";
    at += static_cast<ssize_t>(sizeof(*event) + event->len);
    const auto watch = watches_.find(event->wd);
    if (watch == watches_.end()) {
      news.roots = news.roots || (event->mask & IN_Q_OVERFLOW) != 0;
    } else if ((event->mask & IN_IGNORED) != 0) {
      watches_.erase(watch);
    } else if (watch->second.purpose == Purpose::kRoots) {
      news.roots = news.roots || name.find("slurm") != std::string_view::npos ||
                   name.starts_with("kube") || name == "system.slice";
    } else if (watch->second.purpose == Purpose::kJobs) {
      news.jobs = true;
    } else {
      news.stirred.insert(watch->second.job);
    }
  }
}

Watcher::News Watcher::wait(Deadline until) {
  const auto left = std::chrono::ceil<Millis>(until - std::chrono::steady_clock::now());
  std::array<epoll_event, 64> events{};
  const int count = epoll_wait(events_.descriptor(), events.data(), events.size(),
                               static_cast<int>(std::clamp<int64_t>(left.count(), 0, INT_MAX)));
  News news;
  for (int i = 0; i < count; ++i) {
    const int descriptor = events[i].data.fd;
    if (descriptor == stop_) {
      news.stop = true;
    } else if (descriptor == changes_.descriptor()) {
      read_changes(news);
    } else if (const auto task = tasks_.find(descriptor); task != tasks_.end()) {
      news.stirred.insert(task->second.job);
      tasks_.erase(task);
    }
  }
  return news;
}

}  // namespace jobfit::agent
