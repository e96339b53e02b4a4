#pragma once

#include "service/call.h"

// Query parameters that several routes share, as a client writes them and a route reads them.
namespace jobfit::service {

constexpr std::string_view kFilterParameters =
    "cluster user account partition name search state since until";
constexpr std::string_view kPriceParameters = "currency cpu_price memory_price gpu_price";

/// The most entries of a page.
constexpr int64_t kLargestPage = 10'000;

/// The parameter `limit`, for which 0 is the largest page.
Result<int64_t> page_size(const Call& call, int64_t otherwise);

Result<std::vector<std::string>> search_words(std::string_view text);
net::Query query_of(const JobFilter& filter);
/// It admits only what the caller may see.
Result<JobFilter> filter_of(const Call& call);

/// Adds those of the named settings that were given, and so are to outrank a server's own.
void add_overrides(const Settings& settings, std::string_view parameters, net::Query& query);
Result<Settings> with_overrides(Settings settings, const net::Query& query);

}  // namespace jobfit::service
