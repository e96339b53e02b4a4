#pragma once

#include "campaign/campaign.h"
#include "service/json.h"

// docs/reference/json.md has the keys.
namespace jobfit::cli {

service::Json campaign_json(const campaign::Campaign& campaign, std::optional<Seconds> deadline);
service::Json change_json(const campaign::Changed& change);
/// What would be submitted now.
service::Json plan_json(const campaign::Campaign& campaign,
                        const std::vector<campaign::Planned>& batches);

}  // namespace jobfit::cli
