#pragma once

#include <string>
#include <string_view>

#include "base/result.h"
#include "job/site.h"

// The site file, in TOML: docs/reference/site.md describes it.
namespace jobfit::formats {

/// Errors name the line. Each QoS and partition that the site refers to is in it. An association
/// that lists no QoS is given all, and a file with no association does not enforce associations,
/// unless they say otherwise.
Result<Site> parse_site(std::string_view toml);
/// The same from a file, in any encoding that history may have. Errors name the file.
Result<Site> read_site_file(const std::string& path);

/// `parse_site` gives the site back as it was.
std::string site_toml(const Site& site);
/// A table that may be appended to a site's text.
std::string association_toml(const Association& association);

}  // namespace jobfit::formats
