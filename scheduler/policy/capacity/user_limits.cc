#include "scheduler/policy/capacity/user_limits.h"

#include "scheduler/policy/capacity/hash_order.h"

namespace bobbin::capacity {
namespace {

float weight_of(const Queue& leaf, std::string_view name) {
  const auto found = leaf.settings->user_weights.find(name);
  return found == leaf.settings->user_weights.end() ? 1 : found->second;
}

float summed_weights(const Queue& leaf, bool all) {
  if (leaf.settings->user_weights.empty()) {
    return all ? static_cast<float>(leaf.users.size()) : static_cast<float>(leaf.asking_users);
  }
  float sum = 0;
  for (const auto& user : leaf.users) {
    if (all || user->asking > 0) sum += user->weight;
  }
  return sum;
}

Resource compute_limit(const Books& books, const Queue& leaf, LabelId label, Limiting limiting) {
  const Calculator& calc = books.calculator();
  const Resource& whole = books.nodes_with(label);
  const Queue::Under& book = leaf[label];

  // The queue counts as its guarantee, or as a little more than it uses if it has outgrown that.
  const Resource consumed = calc.round_up(calc.times_up(whole, book.users_share));
  const Resource size =
      calc.less(whole, consumed, book.yardstick) ? book.yardstick : consumed + calc.minimum();

  const bool all = limiting == Limiting::kAllUsers;
  const Resource even =
      calc.split(all ? size : book.used_by_asking + calc.minimum(), summed_weights(leaf, all));
  const Resource due = calc.max(whole, even, calc.percent(size, leaf.settings->user_limit_percent));
  const Resource cap = limiting == Limiting::kBorrowing ? whole : user_cap(books, leaf, label);
  return calc.round_up(calc.min(whole, due, cap));
}

Resource weighted(const Books& books, const Resource& limit, const User& user) {
  if (user.weight == 1) return limit;
  return books.calculator().round_down(books.calculator().times(limit, user.weight));
}

void count_as_asking(Queue& leaf, const User& user, bool asking) {
  leaf.asking_users += asking ? 1 : -1;
  ++leaf.version;
  for (std::size_t label = 0; label < user.under.size(); ++label) {
    Resource& sum = leaf.under[label].used_by_asking;
    sum = asking ? sum + user.under[label].used : sum - user.under[label].used;
  }
}

}  // namespace

User& enrol_user(const Books& books, Queue& leaf, std::string_view name) {
  const auto name_of = [](const auto& user) { return std::string_view(user->name); };
  const auto found = std::ranges::find(leaf.users, name, name_of);
  User* user = found == leaf.users.end() ? nullptr : found->get();
  if (user == nullptr) {
    user = leaf.users.emplace_back(std::make_unique<User>()).get();
    user->name = name;
    user->weight = weight_of(leaf, name);
    user->under.resize(books.labels());
    sort_as_hashed(leaf.users, name_of);
  }
  ++user->apps;
  return *user;
}

void withdraw_user(Queue& leaf, User& user) {
  if (--user.apps > 0) return;
  std::erase_if(leaf.users, [&](const auto& other) { return other.get() == &user; });
}

void reweigh_users(const Books& books, Queue& leaf) {
  for (const auto& user : leaf.users) user->weight = weight_of(leaf, user->name);
  for (std::uint16_t label = 0; std::size_t{label} < books.labels(); ++label) {
    float sum = 0;
    for (const auto& user : leaf.users) {
      User::Under& book = user->under[label];
      book.share = books.calculator().ratio(book.used, books.nodes_with({label}));
      sum += book.share;
    }
    leaf.under[label].users_share = sum;
  }
  ++leaf.version;
}

void charge_user(const Books& books, const App& app, LabelId label, const Resource& change) {
  Queue::Under& leaf = (*app.leaf)[label];
  User::Under& user = app.user->under[label.value];
  books.calculator().add(user.used, change);
  if (app.user->asking > 0) books.calculator().add(leaf.used_by_asking, change);
  const float share = books.calculator().ratio(user.used, books.nodes_with(label));
  // Containers can outlast the last of their label's nodes, and the sum must survive that.
  if (std::isfinite(share) && std::isfinite(user.share)) leaf.users_share += share - user.share;
  user.share = share;
  ++app.leaf->version;
}

void start_asking(App& app) {
  if (app.asking || app.user->active == 0) return;
  app.asking = true;
  if (app.user->asking++ == 0) count_as_asking(*app.leaf, *app.user, true);
}

void stop_asking(App& app) {
  if (!app.asking) return;
  app.asking = false;
  if (--app.user->asking == 0) count_as_asking(*app.leaf, *app.user, false);
}

Resource user_limit(const Books& books, Queue& leaf, const User& user, LabelId label,
                    Limiting limiting) {
  consult_user_limit(leaf, label, limiting);
  Queue::UserLimit& limit = leaf[label].user_limits[static_cast<std::size_t>(limiting)];
  if (limit.computed != leaf.version) {
    limit.computed = leaf.version;
    limit.amount = compute_limit(books, leaf, label, limiting);
  }
  return weighted(books, limit.amount, user);
}

Resource peek_user_limit(const Books& books, const Queue& leaf, const User& user, LabelId label) {
  return weighted(books, compute_limit(books, leaf, label, Limiting::kActiveUsers), user);
}

void consult_user_limit(Queue& leaf, LabelId label, Limiting limiting) {
  Queue::UserLimit& limit = leaf[label].user_limits[static_cast<std::size_t>(limiting)];
  if (limit.consulted == leaf.version) return;
  limit.consulted = leaf.version;
  leaf.pending_users_seen = leaf.pending_users;
}

Resource user_cap(const Books& books, const Queue& leaf, LabelId label) {
  const Queue::Under& book = leaf[label];
  const float factor = leaf.settings->user_limit_factor;
  if (factor == -1 || book.quota.minimum == Resource{}) {
    return books.calculator().round_down(book.quota.maximum);
  }
  return books.calculator().times(book.yardstick, factor);
}

bool gang_passes_user_cap(const Books& books, const AskShare& ask, bool alone) {
  if (ask.gang == 1) return false;
  const Calculator& calc = books.calculator();
  const App& app = Books::app(ask.app());
  const Resource cap =
      weighted(books, calc.round_up(user_cap(books, *app.leaf, ask.label)), *app.user);
  // A cap of all the nodes only says that there is no room yet.
  if (calc.fits(books.nodes_with(ask.label), cap)) return false;
  const Resource others = calc.from_engine(ask.demand().charged - ask.each().charged);
  return calc.less(books.cluster(), cap,
                   alone ? others : app.user->under[ask.label.value].used + others);
}

}  // namespace bobbin::capacity
