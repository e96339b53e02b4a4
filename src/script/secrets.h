#pragma once

#include <string>
#include <string_view>

namespace jobfit::script {

constexpr std::string_view kRemoved = "[removed]";

/// A script or a command line with kRemoved in place of each value that looks like a secret: by
/// the name that it is given, by its own form, or by the command that takes it. Every line keeps
/// its number.
std::string without_secrets(std::string_view text);

}  // namespace jobfit::script
