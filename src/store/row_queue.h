#pragma once

#include <deque>
#include <vector>

#include "base/file.h"
#include "base/pack.h"
#include "store/database.h"

namespace jobfit::store {

/// Rows that are set aside: all are pushed, and then all are popped. Beyond a megabyte they wait
/// in a temporary file.
class RowQueue {
 public:
  Status push(Values row);
  /// False if none is left. The values last until the next call.
  Result<bool> pop(std::vector<Value>& row);

 private:
  Status read_block();

  Packer newest_;
  File file_;
  /// The sizes of the blocks in the file, and the place of the first.
  std::deque<size_t> blocks_;
  int64_t offset_ = 0;
  std::string oldest_;
  Unpacker reader_{""};
};

}  // namespace jobfit::store
