// Copies ended tasks' output from their job's folder to our standard output and error, in flat
// memory, and gives the disk space back. Blocks; for the printing thread.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/base/fd.h"
#include "core/protocol/task.h"
#include "tools/cli/run/console.h"

namespace bobbin::cli {

struct Printout {
  TaskTry task;
  Output output;
  std::string tag;           // starts each line
  bool errors_only = false;  // its standard output is dropped
  // If set, `output` is joined in this file, which is another's and is only read.
  std::shared_ptr<const std::string> file;

  [[nodiscard]] std::uint64_t bytes() const { return output.out_bytes + output.err_bytes; }
};

class OutputCopier {
 public:
  OutputCopier(std::string folder, Console& console);

  // May keep the end of it until the next call, so that small outputs share a write.
  Status copy(const Printout& printout);
  Status flush();

 private:
  Status copy_stream(const Printout& printout, Stream stream, const Fd& joined,
                     const std::string& joined_path);
  Status copy_range(int file, const std::string& path, std::uint64_t offset, std::uint64_t size,
                    std::string_view tag);
  Status put(std::string_view bytes);
  void release_joined(const Output& output);

  std::string folder_;
  std::string joined_path_;
  Console& console_;
  Fd joined_;
  std::vector<char> block_;
  std::string pending_;
  Stream pending_stream_ = Stream::kOut;
  std::map<std::uint64_t, std::uint64_t> printed_;  // ranges of the joined file, from start to end
  std::uint64_t printed_bytes_ = 0;
};

}  // namespace bobbin::cli
