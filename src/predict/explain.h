#pragma once

#include <string>
#include <vector>

#include "predict/advice.h"

namespace jobfit::predict {

struct Explanation {
  /// A line a resource: which past jobs, and their range.
  std::vector<std::string> evidence;
  std::vector<std::string> warnings;
};

/// `request` is the job's, for its name and user.
Explanation explain(const Request& request, const Outlook& outlook, const Advice& advice,
                    double risk);

/// A value of a resource as people read it: "1.5G", "01:30:00", "2.5".
std::string format_amount(Target target, double value);
/// The same as it would be typed: "1500M".
std::string format_request(Target target, double value);

}  // namespace jobfit::predict
