#include "isolation/node/inheritance.h"

#include <algorithm>

namespace bobbin {

Status Inheritance::take_census(Launchers& launchers, std::uint64_t& exits) {
  return launchers.inherit([&](Launcher& from, launcher::News news) {
    if (auto* job = std::get_if<launcher::JobNote>(&news)) {
      from.jobs.push_back(job->app);
      survivors_.jobs[job->app] = std::move(job->note);
    }
    if (auto* equipped = std::get_if<launcher::Equipped>(&news)) {
      equip_latest(std::move(equipped->devices));
    }
    auto* entry = std::get_if<launcher::Entry>(&news);
    if (entry == nullptr) return;
    Survivor& task = survivors_.tasks.emplace_back(Survivor{.number = sources_.size(),
                                                            .app = entry->app,
                                                            .task = entry->task,
                                                            .limit = entry->grant.limit,
                                                            .note = std::move(entry->note),
                                                            .exit = std::move(entry->exit)});
    for (const launcher::Booking& booking : entry->grant.bookings) {
      task.parts.push_back({booking.node, booking.reserved});
    }
    if (task.exit) from.unsettled.push_back(++exits);
    sources_.push_back({&from, entry->container, std::move(entry->grant), !task.exit});
  });
}

void Inheritance::equip_latest(launcher::Devices devices) {
  BOBBIN_CHECK(!sources_.empty());
  sources_.back().gpus = std::move(devices.gpus);
  for (ContainerPart& part : survivors_.tasks.back().parts) {
    const auto set = std::ranges::find(devices.sets, part.node, &launcher::Devices::OfNode::node);
    if (set != devices.sets.end()) part.gpus = set->gpus;
  }
}

std::pair<Launcher*, ContainerId> Inheritance::adopt(const Survivor& task, ContainerId id) {
  Source& source = sources_[task.number];
  BOBBIN_CHECK(std::exchange(source.loose, false));
  ++source.launcher->tasks;
  source.launcher->adopted[source.alias] = id;
  return {source.launcher, source.alias};
}

void Inheritance::note_exit(const Launcher& launcher, ContainerId alias) {
  for (Source& source : sources_) {
    if (source.launcher == &launcher && source.alias == alias) source.loose = false;
  }
}

void Inheritance::end_unadopted(Launchers& launchers) {
  for (const Source& source : sources_) {
    if (source.loose) launchers.end_unadopted(*source.launcher, source.alias);
  }
  *this = {};
}

}  // namespace bobbin
