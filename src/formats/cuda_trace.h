#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/result.h"

// What the injection library, libjobfit-cupti.so, records of a process's kernels and copies.
namespace jobfit::formats {

/// The library writes one file for each process into the folder that this variable names.
constexpr const char* kCudaFolderVariable = "JOBFIT_CUDA_FOLDER";

struct CudaActivity {
  enum class Kind : uint8_t { kKernel, kCopyToDevice, kCopyToHost, kOtherCopy };

  Kind kind = Kind::kKernel;
  /// A kernel's, demangled and of bounded length.
  std::string name;
  int pid = 0;
  int device = 0;
  /// Unix nanoseconds.
  int64_t start = 0;
  int64_t end = 0;
  /// Of a copy.
  int64_t bytes = 0;
};

/// Reads such a folder as its files grow, and gives back the disk space of what it has read.
class CudaTraceReader {
 public:
  explicit CudaTraceReader(std::string folder);
  CudaTraceReader(CudaTraceReader&&) noexcept;
  ~CudaTraceReader();

  /// Some of what is new, in bounded memory: call it again until it is empty. It comes late, by up
  /// to some seconds, and not in order.
  std::vector<CudaActivity> take();
  /// Why a process records nothing, or how much it has dropped: each once.
  std::vector<std::string> take_troubles();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// The library's path, beside the installed or built program. The error says how to get one.
Result<std::string> find_cuda_injection();

}  // namespace jobfit::formats
