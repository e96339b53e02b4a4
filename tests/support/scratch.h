#pragma once

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <stdexcept>
#include <string>
#include <string_view>

namespace jobfit {

/// A temporary folder, removed with all in it when the object goes.
class Scratch {
 public:
  Scratch() : folder_(std::filesystem::temp_directory_path() / "jobfit-test-XXXXXX") {
    if (mkdtemp(folder_.data()) == nullptr) {
      throw std::runtime_error("cannot make " + folder_);
    }
  }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() {
    std::error_code ignored;
    std::filesystem::remove_all(folder_, ignored);
  }

  [[nodiscard]] std::string path(std::string_view name) const {
    return folder_ + "/" + std::string(name);
  }

  /// Returns the file's path.
  std::string write(std::string_view name, std::string_view bytes) const {
    std::ofstream(path(name), std::ios::binary) << bytes;
    return path(name);
  }

  std::string write_program(std::string_view name, std::string_view bytes) const {
    std::filesystem::permissions(write(name, bytes), std::filesystem::perms{0755});
    return path(name);
  }

 private:
  std::string folder_;
};

}  // namespace jobfit
