#pragma once

#include "service/call.h"

// Settings for workflow engines, from their past tasks and the site's limits.
namespace jobfit::service {

/// The first line of each file has this, so that a later one may replace it.
constexpr std::string_view kEmittedMark = "Written by jobfit emit";

Result<net::Response> nextflow_route(const Call& call);
Result<net::Response> snakemake_route(const Call& call);
Result<net::Response> dask_route(const Call& call);

}  // namespace jobfit::service
