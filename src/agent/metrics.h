#pragma once

#include "agent/pusher.h"
#include "agent/tracker.h"
#include "formats/prometheus.h"

namespace jobfit::agent {

/// The page at /metrics. Without a server, there is no outbox and no pusher.
std::string metrics_text(const Settings& settings, const Snapshot& snapshot, const Outbox* outbox,
                         const Pusher* pusher);

using JobRows = std::map<formats::PrometheusText::Labels, const Sample*>;
void add_gpu_metrics(formats::PrometheusText& text, const Snapshot& snapshot, const JobRows& jobs);

}  // namespace jobfit::agent
