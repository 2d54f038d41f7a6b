// Removes folders on other threads, since freeing gigabytes takes seconds.
#pragma once

#include <future>
#include <list>
#include <string>
#include <vector>

namespace bobbin {

class Remover {
 public:
  // Those that are absent or empty cost no thread.
  void remove(std::vector<std::string> folders);

 private:
  std::list<std::future<void>> removals_;  // each waits for its thread when destroyed
};

}  // namespace bobbin
