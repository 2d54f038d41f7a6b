// The kinds of resource by the names and in the amounts that YARN's clients know.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/model/resource.h"
#include "scheduler/policy/hadoop/sizes.h"

namespace bobbin::yarn {

struct Kind {
  std::string name;
  std::string unit;
  std::size_t index = 0;   // in a Resource
  std::int64_t scale = 1;  // a Resource counts so many for a client's one

  // A batch task's fraction of a core or a GPU is left out.
  [[nodiscard]] std::int64_t in(const Resource& size) const { return size[index] / scale; }
  // For a Resource, from a client's amount in the unit `given`. Nothing if that cannot be.
  [[nodiscard]] std::optional<std::int64_t> take(std::int64_t amount, std::string_view given) const;
};

class Kinds {
 public:
  // The machine's GPUs are yarn.io/gpu, in whole devices. If `capacity` has a plain resource of
  // that name, it stays what it is, and the GPUs are not shown.
  explicit Kinds(const hadoop::ResourceTypes& types = {}, const Resource& capacity = {});

  [[nodiscard]] const std::vector<Kind>& all() const { return all_; }
  // Null if there is none.
  [[nodiscard]] const Kind* find(std::string_view name) const;

 private:
  std::vector<Kind> all_;
};

}  // namespace bobbin::yarn
