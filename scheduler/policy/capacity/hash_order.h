// The order in which Java's hash tables yield names. It is arbitrary but fixed, and it shows in
// Hadoop's results: which queue gives up containers first, and how a sum of floats is rounded.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>
#include <vector>

namespace bobbin::capacity {

// `items` are in the order of their insertion. Exact for names in ASCII.
template <class T, class NameOf>
void sort_as_hashed(std::vector<T>& items, NameOf name_of) {
  std::uint32_t buckets = 16;
  while (items.size() > std::size_t{buckets} / 4 * 3) buckets *= 2;
  std::ranges::stable_sort(items, {}, [&](const T& item) {
    std::uint32_t hash = 0;
    for (const char c : name_of(item)) hash = hash * 31 + static_cast<unsigned char>(c);
    return (hash ^ (hash >> 16)) & (buckets - 1);
  });
}

}  // namespace bobbin::capacity
