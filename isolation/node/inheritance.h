// The tasks that earlier servers left, from their launchers' census until each has been adopted or
// killed.
#pragma once

#include <utility>
#include <vector>

#include "isolation/node/launchers.h"

namespace bobbin {

class Inheritance {
 public:
  // Numbers the exits that it finds, counting on from `exits`.
  Status take_census(Launchers& launchers, std::uint64_t& exits);
  [[nodiscard]] const Survivors& survivors() const { return survivors_; }
  [[nodiscard]] const launcher::Grant& grant_of(const Survivor& task) const {
    return sources_[task.number].grant;
  }
  [[nodiscard]] const std::vector<Gpu>& gpus_of(const Survivor& task) const {
    return sources_[task.number].gpus;
  }

  // Returns its launcher, and that launcher's name for it.
  std::pair<Launcher*, ContainerId> adopt(const Survivor& task, ContainerId id);
  // Of a task that was not adopted.
  void note_exit(const Launcher& launcher, ContainerId alias);
  // Forgets everything.
  void end_unadopted(Launchers& launchers);

 private:
  struct Source {
    Launcher* launcher = nullptr;
    ContainerId alias;
    launcher::Grant grant;
    bool loose = false;  // it runs, and has not been adopted
    std::vector<Gpu> gpus;
  };

  void equip_latest(launcher::Devices devices);

  Survivors survivors_;
  std::vector<Source> sources_;  // one for each task
};

}  // namespace bobbin
