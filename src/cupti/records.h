#pragma once

#include "cupti/api.h"
#include "cupti/outbox.h"

namespace jobfit::cupti {

/// Posts the kernels and copies in a buffer that CUPTI has filled, and counts what it has lost.
void post_records(const Api& api, std::span<uint8_t> buffer, Outbox& outbox);

}  // namespace jobfit::cupti
