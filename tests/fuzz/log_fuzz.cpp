// Any bytes get a verdict, and the same one however they are cut into pieces.

#include "formats/log_lines.h"
#include "insight/failure.h"
#include "require.h"

namespace {

std::string verdict_on(std::string_view log, size_t piece) {
  using namespace jobfit;
  insight::LogJudge judge;
  formats::LogLines lines([&](int64_t number, std::string_view line) { judge.add(number, line); });
  for (size_t at = 0; at < log.size(); at += piece) {
    lines.take(log.substr(at, piece));
  }
  lines.finish();
  const auto failure = insight::failure_in(judge.verdict());
  return failure ? std::string(insight::words_of(failure->cause).name) + failure->lines.at(0).text
                 : "";
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string_view log(reinterpret_cast<const char*>(data), size);
  require(verdict_on(log, 7) == verdict_on(log, size + 1));
  return 0;
}
