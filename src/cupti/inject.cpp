// NVIDIA's driver loads this library into a job, if CUDA_INJECTION64_PATH names it. The job's
// threads never wait for the disk or for a lock of ours: one thread of our own flushes and writes.
// Nothing here has a destructor, since CUPTI may call back at any point of the job's exit.

#include <pthread.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>

#include "cupti/event.h"
#include "cupti/records.h"

namespace jobfit::cupti {
namespace {

constexpr int64_t kFlushMillis = 250;
constexpr int64_t kExitMillis = 5000;
// Small, since CUPTI holds back a whole buffer while any kernel in it is unfinished.
constexpr size_t kBufferSize = 64 << 10;
constexpr size_t kBuffers = 256;

constinit Api api;
constinit Outbox outbox;
/// The child of a fork has all of this state, but neither our thread nor a usable CUDA.
std::atomic<pid_t> owner = 0;
std::atomic<bool> recording = false;
constinit Event to_start;
constinit Event to_end;
constinit Event ended;

alignas(ACTIVITY_RECORD_ALIGNMENT) std::array<std::array<uint8_t, kBufferSize>, kBuffers> buffers;
std::array<std::atomic<bool>, kBuffers> lent;

void lend_buffer(uint8_t** buffer, size_t* size, size_t* most_records) {
  *buffer = nullptr;
  *size = *most_records = 0;
  for (size_t place = 0; place < kBuffers; ++place) {
    if (!lent[place].exchange(true)) {
      *buffer = buffers[place].data();
      *size = kBufferSize;
      return;
    }
  }
}

void take_buffer(CUcontext, uint32_t, uint8_t* buffer, size_t, size_t filled) {
  // A tool that used CUPTI without subscribing may have left buffers of its own there.
  const size_t place =
      (reinterpret_cast<uintptr_t>(buffer) - reinterpret_cast<uintptr_t>(&buffers)) / kBufferSize;
  if (place >= kBuffers) {
    return;
  }
  if (recording && owner == getpid()) {
    post_records(api, {buffer, filled}, outbox);
  }
  lent[place] = false;
}

void* write_until_exit(void*) {
  pthread_setname_np(pthread_self(), "jobfit-cupti");
  while (!to_start.wait(kExitMillis)) {
  }
  bool last = !recording;
  outbox.deliver(last);
  while (!last) {
    last = to_end.wait(kFlushMillis);
    if (recording) {
      // CUPTI's own periodic flush hands over only full buffers.
      api.flush(last ? CUPTI_ACTIVITY_FLAG_FLUSH_FORCED : 0);
    }
    if (size_t lost = 0; recording && api.dropped(nullptr, 0, &lost) == CUPTI_SUCCESS) {
      outbox.drop(cuda_file::kInCupti, lost);
    }
    outbox.deliver(last);
  }
  ended.set();
  return nullptr;
}

void finish() {
  if (owner == getpid()) {
    to_end.set();
    ended.wait(kExitMillis);
    recording = false;
  }
}

/// With all signals blocked: the job's own go to its threads, and SIGXFSZ ends nothing.
bool start_writer() {
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  pthread_t writer = {};
  const bool started = pthread_create(&writer, nullptr, write_until_exit, nullptr) == 0;
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  return started && pthread_detach(writer) == 0;
}

bool subscribe(std::span<char> why) {
  const auto works = [&](const char* step, CUptiResult result) {
    if (result == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED) {
      std::snprintf(why.data(), why.size(),
                    "another tool holds CUPTI, such as Nsight, a debugger or PyTorch's profiler");
    } else if (result != CUPTI_SUCCESS) {
      const char* text = "unknown";
      api.result_text(result, &text);
      std::snprintf(
          why.data(), why.size(),
          "%s failed with %s (%d): JOBFIT_CUPTI can name a libcupti that suits the driver", step,
          text, result);
    }
    return result == CUPTI_SUCCESS;
  };
  // No callback is enabled: subscribing is how CUPTI's clients keep out of each other's way.
  CUpti_SubscriberHandle subscriber = nullptr;
  const auto ignore = [](void*, CUpti_CallbackDomain, CUpti_CallbackId, const void*) {};
  if (!works("cuptiSubscribe", api.subscribe(&subscriber, ignore, nullptr))) {
    return false;
  }
  // CUPTI_ACTIVITY_KIND_KERNEL would make kernels run one at a time.
  if (!works("cuptiActivityRegisterCallbacks", api.register_callbacks(lend_buffer, take_buffer)) ||
      !works("cuptiActivityEnable", api.enable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL))) {
    api.unsubscribe(subscriber);
    return false;
  }
  // Kernels are worth having even without these.
  api.enable(CUPTI_ACTIVITY_KIND_MEMCPY);
  api.enable(CUPTI_ACTIVITY_KIND_MEMCPY2);
  return true;
}

void start() {
  const char* folder = std::getenv("JOBFIT_CUDA_FOLDER");
  pid_t nobody = 0;
  if (folder == nullptr || *folder == 0 || !owner.compare_exchange_strong(nobody, getpid()) ||
      !outbox.address(folder)) {
    return;
  }
  if (!start_writer()) {
    return;
  }
  recording = load_api(api, outbox.why_dormant()) && subscribe(outbox.why_dormant());
  to_start.set();
  // After CUPTI has started, so that this runs before CUPTI's own handlers.
  std::atexit(finish);
}

}  // namespace
}  // namespace jobfit::cupti

extern "C" int InitializeInjection() {
  const int error = errno;
  jobfit::cupti::start();
  errno = error;
  return 1;
}
