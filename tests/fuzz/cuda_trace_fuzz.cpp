// As a file, as a ring and as a block, any bytes give sound activities, and the reading ends.

#include "../cupti/trace_file.h"
#include "../support/scratch.h"
#include "base/text.h"
#include "formats/cuda_trace.h"
#include "require.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace jobfit::formats;
  const std::string_view bytes(reinterpret_cast<const char*>(data), size);
  const jobfit::Scratch folder;
  folder.write("file.cuda", bytes);
  folder.write("ring.cuda", cuda_file::trace_file(bytes));
  folder.write("block.cuda", cuda_file::trace_file(cuda_file::framed(bytes)));
  CudaTraceReader reader(folder.path(""));
  for (auto some = reader.take(); !some.empty(); some = reader.take()) {
    for (const CudaActivity& each : some) {
      require(each.end >= each.start && each.bytes >= 0 && each.device >= 0);
      require(each.name == jobfit::printable(each.name));
    }
  }
  return 0;
}
