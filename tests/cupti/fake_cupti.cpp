// A libcupti that records what tests/cupti/host.cpp tells it to, in the newest forms that NVIDIA's
// headers have. Its settings are variables:
//   FAKE_CUPTI_VERSION  what cuptiGetVersion gives
//   FAKE_CUPTI_REFUSE   cuptiActivityEnable fails
//   FAKE_CUPTI_BEHIND   the nanoseconds by which its clock is behind the Unix one
//   FAKE_CUPTI_HANG     a flush never returns

#include <cupti_activity.h>
#include <cupti_version.h>
#include <unistd.h>

#include <bitset>
#include <chrono>
#include <cstdlib>
#include <cstring>
#include <mutex>
#include <utility>

namespace {

#if CUPTI_API_VERSION >= 130000
using Kernel = CUpti_ActivityKernel10;
using Copy = CUpti_ActivityMemcpy6;
using PeerCopy = CUpti_ActivityMemcpyPtoP4;
#else
using Kernel = CUpti_ActivityKernel5;
using Copy = CUpti_ActivityMemcpy3;
using PeerCopy = CUpti_ActivityMemcpyPtoP2;
#endif

std::mutex guard;
bool subscribed = false;
std::bitset<256> enabled;
CUpti_BuffersCallbackRequestFunc request = nullptr;
CUpti_BuffersCallbackCompleteFunc complete = nullptr;
uint8_t* current = nullptr;
size_t capacity = 0;
size_t filled = 0;
size_t lost = 0;

uint64_t setting(const char* name, uint64_t otherwise = 0) {
  const char* text = std::getenv(name);
  return text != nullptr ? std::strtoull(text, nullptr, 10) : otherwise;
}

uint64_t on_own_clock(uint64_t unix_time) {
  static const uint64_t behind = setting("FAKE_CUPTI_BEHIND");
  return unix_time == 0 ? 0 : unix_time - behind;
}

void hand_over() {
  if (current != nullptr) {
    complete(nullptr, 0, current, capacity, filled);
  }
  current = nullptr;
  capacity = filled = 0;
}

template <class Record>
void record(Record activity, CUpti_ActivityKind kind, uint32_t device, uint64_t start,
            uint64_t end) {
  const std::scoped_lock lock(guard);
  if (!enabled[kind]) {
    return;
  }
  if (filled + sizeof activity > capacity) {
    hand_over();
    size_t most = 0;
    request(&current, &capacity, &most);
  }
  if (current == nullptr) {
    ++lost;
    return;
  }
  activity.kind = kind;
  activity.deviceId = device;
  activity.start = on_own_clock(start);
  activity.end = on_own_clock(end);
  std::memcpy(current + filled, &activity, sizeof activity);
  filled += sizeof activity;
}

}  // namespace

extern "C" {

void fake_kernel(const char* name, uint32_t device, uint64_t start, uint64_t end) {
  record(Kernel{.name = name}, CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, device, start, end);
}

void fake_copy(uint8_t direction, uint64_t bytes, uint32_t device, uint64_t start, uint64_t end) {
  if (direction == CUPTI_ACTIVITY_MEMCPY_KIND_PTOP) {
    record(PeerCopy{.copyKind = direction, .bytes = bytes}, CUPTI_ACTIVITY_KIND_MEMCPY2, device,
           start, end);
  } else {
    record(Copy{.copyKind = direction, .bytes = bytes}, CUPTI_ACTIVITY_KIND_MEMCPY, device, start,
           end);
  }
}

void fake_lose(size_t count) {
  const std::scoped_lock lock(guard);
  lost += count;
}

bool fake_subscribe() {
  return !std::exchange(subscribed, true);
}

CUptiResult cuptiGetVersion(uint32_t* version) {
  *version = static_cast<uint32_t>(setting("FAKE_CUPTI_VERSION", CUPTI_API_VERSION));
  return CUPTI_SUCCESS;
}

CUptiResult cuptiGetResultString(CUptiResult, const char** str) {
  *str = "A_SCRIPTED_ERROR";
  return CUPTI_SUCCESS;
}

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle*, CUpti_CallbackFunc, void*) {
  return fake_subscribe() ? CUPTI_SUCCESS : CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
}

CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle) {
  subscribed = false;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiGetTimestamp(uint64_t* timestamp) {
  *timestamp = on_own_clock(std::chrono::system_clock::now().time_since_epoch().count());
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc funcBufferRequested,
                                           CUpti_BuffersCallbackCompleteFunc funcBufferCompleted) {
  request = funcBufferRequested;
  complete = funcBufferCompleted;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind) {
  if (kind == CUPTI_ACTIVITY_KIND_KERNEL) {
    std::abort();
  }
  if (setting("FAKE_CUPTI_REFUSE") != 0) {
    return CUPTI_ERROR_NOT_COMPATIBLE;
  }
  enabled.set(kind);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityFlushAll(uint32_t) {
  while (setting("FAKE_CUPTI_HANG") != 0) {
    pause();
  }
  const std::scoped_lock lock(guard);
  hand_over();
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNextRecord(uint8_t* buffer, size_t validBufferSizeBytes,
                                       CUpti_Activity** record) {
  uint8_t* next = buffer;
  if (*record != nullptr) {
    const CUpti_ActivityKind kind = (*record)->kind;
    next = reinterpret_cast<uint8_t*>(*record) + (kind == CUPTI_ACTIVITY_KIND_MEMCPY ? sizeof(Copy)
                                                  : kind == CUPTI_ACTIVITY_KIND_MEMCPY2
                                                      ? sizeof(PeerCopy)
                                                      : sizeof(Kernel));
  }
  if (next >= buffer + validBufferSizeBytes) {
    return CUPTI_ERROR_MAX_LIMIT_REACHED;
  }
  *record = reinterpret_cast<CUpti_Activity*>(next);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext, uint32_t, size_t* dropped) {
  const std::scoped_lock lock(guard);
  *dropped = std::exchange(lost, 0);
  return CUPTI_SUCCESS;
}

}  // extern "C"
