// What the engine shows a policy of its books.
#include <algorithm>

#include "scheduler/engine/engine.h"

namespace bobbin::engine {

std::vector<const AppShare*> Engine::apps() const {
  std::vector<const AppShare*> all;
  all.reserve(tree_.apps().size());
  for (const auto& [id, app] : tree_.apps()) all.push_back(app);
  return all;
}

std::vector<const AskShare*> Engine::asks(const AppShare& app) const {
  std::vector<const AskShare*> all;
  for (const auto& ask : record_of(app).asks) {
    if (ask->outstanding() > 0) all.push_back(ask.get());
  }
  std::ranges::sort(all, {}, [](const AskShare* ask) { return std::pair(ask->priority, ask->id); });
  return all;
}

std::vector<const Holding*> Engine::holdings(const AppShare& app) const {
  std::vector<const Holding*> all;
  for (const Container* at = record_of(app).held.front(); at != nullptr; at = at->next) {
    all.push_back(at);
  }
  std::ranges::reverse(all);
  for (const auto& ask : record_of(app).asks) {
    all.insert(all.end(), ask->reservations.begin(), ask->reservations.end());
  }
  return all;
}

const Holding* Engine::holding(ContainerId id) const { return const_cast<Engine*>(this)->find(id); }

void Engine::hold_back(const AppShare& app, bool held_back) {
  App& record = record_of(app);
  if (std::exchange(record.held_back, held_back) == held_back) return;
  for (const auto& ask : record.asks) offers_.revisit(*ask);
  tree_.touch(record);
}

void Engine::reorder() {
  must_reorder_ = true;
  offers_.stir();
}

}  // namespace bobbin::engine
