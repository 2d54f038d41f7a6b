// A set of CPUs or NUMA nodes as the kernel takes it, of any size.
#pragma once

#include <sched.h>

#include <climits>
#include <cstdint>
#include <vector>

namespace bobbin {

class BitMask {
 public:
  BitMask() = default;
  explicit BitMask(const std::vector<std::uint32_t>& members) { assign(members); }

  void assign(const std::vector<std::uint32_t>& members) {
    words_.clear();
    for (const std::uint32_t member : members) {
      if (member / kWordBits >= words_.size()) words_.resize(member / kWordBits + 1);
      words_[member / kWordBits] |= 1UL << (member % kWordBits);
    }
  }

  [[nodiscard]] const unsigned long* data() const { return words_.data(); }
  [[nodiscard]] std::size_t bytes() const { return words_.size() * sizeof(unsigned long); }

  friend bool operator==(const BitMask&, const BitMask&) = default;

  // Best effort: the thread may have exited, or a CPU gone offline. Zero is the calling thread.
  void pin(pid_t thread) const {
    ::sched_setaffinity(thread, bytes(), reinterpret_cast<const cpu_set_t*>(data()));
  }

 private:
  static constexpr std::size_t kWordBits = sizeof(unsigned long) * CHAR_BIT;

  std::vector<unsigned long> words_;
};

}  // namespace bobbin
