// The files that -o and -e name. Only their paths are looked at: a launcher makes and opens them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "am/batch/placeholders.h"
#include "core/base/result.h"

namespace bobbin::batch {

// Any number of tasks may write to it.
inline constexpr std::string_view kNoFile = "/dev/null";

// Refuses a path that names no file, or that its items lead out of the folder which `pattern` names
// before its first placeholder.
Result<std::string> fill_path(const Word& pattern, const Values& values);

// Which task writes to which file.
class PathClaims {
 public:
  // Some 20M. Later paths are compared with these but not kept, since a list may have no end.
  static constexpr std::size_t kMaxPaths = 200'000;

  // Refuses a path that another task has. An empty one is none.
  Status claim(const std::string& path, std::uint64_t task);

 private:
  std::map<std::string, std::uint64_t> tasks_;
};

}  // namespace bobbin::batch
