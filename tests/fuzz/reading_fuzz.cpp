// The input is read as a batch script, as Python, and as each kind of settings file.

#include "require.h"
#include "script/checks.h"
#include "script/reading.h"

namespace {

using namespace jobfit;

void check(const Traits& traits) {
  require(traits.figures.size() <= kMostTraits && traits.marks.size() <= kMostTraits);
  require(!traits.input_size().has_value());
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string text(reinterpret_cast<const char*>(data), size);
  check(script::read_stored(text, "sbatch -c 4 job.sh a.txt 12", 3));
  check(script::read_stored("#!/usr/bin/python3\n" + text, "", std::nullopt));
  script::Trees trees;
  script::check_text(text, "job.sh", trees);
  for (const char* name : {"a.yaml", "a.json", "a.toml"}) {
    script::parse_settings(name, text);
  }
  return 0;
}
