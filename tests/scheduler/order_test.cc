#include "scheduler/engine/order.h"

#include <gtest/gtest.h>

#include <random>

namespace bobbin::engine {
namespace {

TEST(Order, agrees_with_a_search_of_everything) {
  struct Item {
    Order::Node node;
    SortKey key{};
    SizeMask wants = 0;
  };
  std::mt19937_64 random(1);
  std::vector<Item> items(200);
  Order order;
  const auto sparse_mask = [&] {
    return SizeMask{1} << random() % 64 | SizeMask{1} << random() % 64;
  };
  for (int step = 0; step < 20'000; ++step) {
    const std::size_t index = random() % items.size();
    Item& item = items[index];
    if (random() % 3 == 0) {
      item.wants = 0;
      order.remove(item.node);
    } else {
      if (random() % 2 == 0) item.key[random() % 4] = static_cast<double>(random() % 5);
      item.wants = sparse_mask();
      order.place(item.node, item.wants, item.key, index);
    }

    const SizeMask sizes = sparse_mask();
    SizeMask all = 0;
    const Item* first = nullptr;
    for (const Item& other : items) {
      all |= other.wants;
      if ((other.wants & sizes) != 0 && (first == nullptr || other.key < first->key))
        first = &other;
    }
    ASSERT_EQ(order.wants(), all);
    ASSERT_TRUE(first == nullptr || &order.first(sizes) == &first->node);
    if (first == nullptr) continue;

    const Item* second = nullptr;
    for (const Item& other : items) {
      if ((other.wants & sizes) == 0 || &other == first) continue;
      if (second == nullptr || other.key < second->key) second = &other;
    }
    ASSERT_EQ(Order::next(first->node, sizes), second != nullptr ? &second->node : nullptr);
  }
}

}  // namespace
}  // namespace bobbin::engine
