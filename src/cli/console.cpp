#include "cli/console.h"

#include <unistd.h>

#include <algorithm>
#include <cmath>

#include "base/file.h"
#include "base/text.h"
#include "base/units.h"

namespace jobfit::cli {
namespace {

using Clock = std::chrono::steady_clock;

Style style_of(std::FILE* stream) {
  std::string locale;
  for (const char* variable : {"LANG", "LC_CTYPE", "LC_ALL"}) {
    locale = environment_value(variable).value_or(locale);
  }
  std::ranges::transform(locale, locale.begin(), to_upper);
  const bool terminal = isatty(fileno(stream)) == 1 && environment_value("TERM") != "dumb";
  return {terminal, terminal && !environment_value("NO_COLOR"),
          locale.find("UTF") != std::string::npos};
}

void put(std::string_view text, std::FILE* stream) {
  std::fwrite(text.data(), 1, text.size(), stream);
}

}  // namespace

std::string Style::bold(std::string_view text) const {
  return colour ? fmt::format("\x1b[1m{}\x1b[0m", text) : std::string(text);
}

std::string Style::bar(std::optional<double> share, int width) const {
  std::string drawn;
  if (terminal && share) {
    const auto filled = std::lround(std::clamp(*share, 0.0, 1.0) * width);
    for (int cell = 0; cell < width; ++cell) {
      drawn += cell < filled ? (unicode ? "\u2588" : "#") : (unicode ? "\u2591" : ".");
    }
  }
  return drawn;
}

Console::Console(std::FILE* out, std::FILE* err)
    : out_(out),
      err_(err),
      style_(style_of(out)),
      error_style_(style_of(err)),
      next_drawing_(Clock::now() + Millis(300)) {}

void Console::clear_progress() {
  const std::scoped_lock lock(mutex_);
  if (std::exchange(progress_shown_, false)) {
    put("\r\x1b[K", err_);
  }
}

void Console::print(std::string_view text) {
  if (style_.terminal) {
    clear_progress();
  }
  put(text, out_);
}

void Console::print_file(std::string_view text) {
  if (isatty(fileno(out_)) == 0) {
    print(text);
    return;
  }
  while (!text.empty()) {
    std::vector<std::string> cells;
    for (const std::string_view cell : split(take_until(text, '\n'), '\t')) {
      cells.push_back(printable(cell));
    }
    print(join(cells, "\t") + '\n');
  }
}

Status Console::flush() {
  clear_progress();
  if (std::fflush(out_) != 0 || std::ferror(out_) != 0) {
    return fail("cannot write the result: {}", system_error_text());
  }
  return {};
}

void Console::note(std::string_view line) {
  clear_progress();
  std::fflush(out_);
  put(fmt::format("{}\n", line), err_);
}

void Console::warn(std::string_view message) {
  note(fmt::format("{} {}", error_style_.bold("jobfit: warning:"), message));
}

void Console::error(std::string_view message) {
  note(fmt::format("{} {}", error_style_.bold("jobfit:"), message));
}

void Console::progress(std::string_view label, std::optional<double> share) {
  const std::scoped_lock lock(mutex_);
  if (error_style_.terminal && Clock::now() >= next_drawing_) {
    next_drawing_ = Clock::now() + Millis(100);
    progress_shown_ = true;
    put(fmt::format("\r\x1b[K{} {} {}", shorten(label, 40), error_style_.bar(share, 30),
                    share ? format_share(*share) : "..."),
        err_);
  }
}

}  // namespace jobfit::cli
