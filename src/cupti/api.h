#pragma once

#include <cupti_activity.h>
#include <cupti_version.h>

#include <span>

namespace jobfit::cupti {

/// The functions of the libcupti that this process has loaded.
struct Api {
  decltype(&cuptiGetVersion) version = nullptr;
  decltype(&cuptiGetResultString) result_text = nullptr;
  decltype(&cuptiSubscribe) subscribe = nullptr;
  decltype(&cuptiUnsubscribe) unsubscribe = nullptr;
  decltype(&cuptiGetTimestamp) timestamp = nullptr;
  decltype(&cuptiActivityRegisterCallbacks) register_callbacks = nullptr;
  decltype(&cuptiActivityEnable) enable = nullptr;
  decltype(&cuptiActivityFlushAll) flush = nullptr;
  decltype(&cuptiActivityGetNextRecord) next_record = nullptr;
  decltype(&cuptiActivityGetNumDroppedRecords) dropped = nullptr;
};

/// Finds a libcupti whose records are laid out as expected. If there is none, it writes why.
bool load_api(Api& api, std::span<char> why);

}  // namespace jobfit::cupti
