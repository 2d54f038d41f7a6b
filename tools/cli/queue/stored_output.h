// Reads what a submitted job's task has written, wherever in its job's folder that is now.
#pragma once

#include <functional>

#include "core/base/fd.h"
#include "core/protocol/queue.h"

namespace bobbin::cli {

class StoredOutput {
 public:
  // Empty if the task has written nothing, or has only just started.
  static Result<StoredOutput> open(const std::string& folder, const control::TryRecord& record,
                                   Stream stream);

  [[nodiscard]] std::uint64_t size() const { return size_; }
  // Shows `take` the bytes from `from` on, a block at a time.
  Status read(std::uint64_t from, const std::function<Status(std::string_view)>& take) const;

 private:
  std::string path_;
  Fd file_;
  std::uint64_t start_ = 0;
  std::uint64_t size_ = 0;
};

// The last few lines of its standard error, or else of its standard output.
std::vector<std::string> last_lines(const std::string& folder, const control::TryRecord& record);

}  // namespace bobbin::cli
