// Any text is a spec in one of its three forms, or a journal, or is refused.

#include "campaign/journal.h"
#include "require.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace jobfit::campaign;
  const std::string text(reinterpret_cast<const char*>(data), size);
  std::ignore = parse_journal(text);
  for (const char* name : {"a.toml", "a.yaml", "a.json5"}) {
    const auto spec = parse_spec(name, text, [](const std::string&) {
      return Texts{"a.fq", "b c.fq"};
    });
    for (size_t task = 0; spec.ok() && task < spec->tasks.size(); ++task) {
      for (const size_t gate : spec->tasks[task].after) {
        for (const size_t before : spec->gates[gate]) {
          require(before < task);
        }
      }
    }
  }
  return 0;
}
