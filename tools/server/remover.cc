#include "tools/server/remover.h"

#include <unistd.h>

#include "isolation/launch/folders.h"
#include "tools/server/log.h"

namespace bobbin {
namespace {

void discard(const std::vector<std::string>& folders) {
  for (const std::string& path : folders) {
    if (remove_tree(path) != Removal::kDone)
      log_warning("not all of " + path + " could be removed");
  }
}

}  // namespace

void Remover::remove(std::vector<std::string> folders) {
  removals_.remove_if([](const std::future<void>& removal) {
    return removal.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
  });
  std::erase_if(folders, [](const std::string& path) {
    return ::rmdir(path.c_str()) == 0 || errno == ENOENT;
  });
  if (folders.empty()) return;
  try {
    removals_.push_back(std::async(std::launch::async, discard, folders));
  } catch (const std::system_error&) {  // no thread to be had
    discard(folders);
  }
}

}  // namespace bobbin
