#pragma once

#include "cli/console.h"
#include "service/json.h"

// A campaign's document, for people.
namespace jobfit::cli {

std::string campaign_status_text(const service::Json& campaign, const Style& style);
std::string campaign_jobs_text(const service::Json& campaign, const Style& style);
std::string campaign_sizes_text(const service::Json& campaign, const Style& style);
std::string campaign_nodes_text(const service::Json& campaign, const Style& style);
std::string campaign_plan_text(const service::Json& campaign, const Style& style);
std::string change_text(const service::Json& change);

}  // namespace jobfit::cli
