#include "scheduler/policy/capacity/quotas.h"

#include <algorithm>
#include <cmath>

namespace bobbin::capacity {
namespace {

constexpr float kOverflowSlack = 0.001F;  // of the cluster, by which created leaves may overflow
constexpr float kLargestShare = 1000;     // maximums above 100% multiply, and must not overflow

// `part` over `whole`, to the calculator. Where Hadoop gets NaN or infinity, this is zero.
float fraction(const Calculator& calculator, const Resource& cluster, const Resource& part,
               const Resource& whole) {
  const float quotient = calculator.divide(cluster, part, whole);
  return std::isfinite(quotient) ? quotient : 0;
}

class Division {
 public:
  Division(const Model& model, const Estate& estate)
      : model_(model),
        calculator_(model.basis->calculator()),
        estate_(estate),
        kinds_(model.basis->site.types.size()),
        quotas_(model.tree.queues().size()) {}

  std::vector<Quota> run(std::optional<QueueId> only) && {
    const Allotment* root = allotment({});
    if (root == nullptr) return std::move(quotas_);
    quotas_[0] = {.minimum = estate_.whole,
                  .maximum = estate_.whole,
                  .configured_minimum = root->minimum_size,
                  .configured_maximum = root->maximum_size,
                  .capacity = 1,
                  .maximum_capacity = root->maximum,
                  .absolute_capacity = 1,
                  .absolute_maximum = std::clamp(root->maximum, 0.0F, kLargestShare)};
    std::vector<QueueId> parents = only ? model_.lineage(*only) : model_.ids();
    if (only) std::ranges::reverse(parents);
    for (const QueueId parent : parents) {
      if (model_.tree[parent].children.empty()) continue;
      const std::vector<Child> children = children_of(parent);
      if (model_.basis->legacy) {
        divide_by_fractions(parent, children);
      } else if (allotment(parent) != nullptr) {
        divide_by_vectors(parent, children);
      }
    }
    return std::move(quotas_);
  }

 private:
  struct Child {
    QueueId id;
    const Allotment& given;
    Quota& quota;
  };

  [[nodiscard]] const Allotment* allotment(QueueId id) const {
    return model_[id].under(estate_.label);
  }
  // Hadoop counts whole vcores.
  [[nodiscard]] std::int64_t grain(std::size_t kind) const {
    return kind == Resource::kCores && !model_.basis->settings.native ? kMilli : 1;
  }
  [[nodiscard]] double grains(const Resource& amount, std::size_t kind) const {
    const std::int64_t count = amount[kind] / grain(kind);
    return static_cast<double>(count);
  }
  [[nodiscard]] double grains(const Part& part, std::size_t kind) const {
    return part.unit == Unit::kAbsolute ? part.value / static_cast<double>(grain(kind))
                                        : part.value;
  }

  // Those that have settings under the label.
  std::vector<Child> children_of(QueueId parent) {
    std::vector<Child> children;
    for (const QueueId id : model_.tree[parent].children) {
      const Allotment* given = allotment(id);
      if (given == nullptr) continue;
      Quota& quota = quotas_[id.value];
      quota.configured_minimum = given->minimum_size;
      quota.configured_maximum = given->maximum_size;
      quota.capacity = given->capacity;
      quota.maximum_capacity = given->maximum;
      quota.absolute = given->absolute;
      children.push_back({id, *given, quota});
    }
    return children;
  }

  void derive_fractions(Quota& quota, const Quota& parent, const Resource& cluster) const {
    quota.capacity = fraction(calculator_, cluster, quota.minimum, parent.minimum);
    quota.maximum_capacity = fraction(calculator_, cluster, quota.maximum, parent.maximum);
    quota.absolute_capacity = quota.capacity * parent.absolute_capacity;
    quota.absolute_maximum = quota.maximum_capacity * parent.absolute_maximum;
  }

  // Legacy mode: fractions multiply down the tree, and sizes follow from them.

  void divide_by_fractions(QueueId parent_id, const std::vector<Child>& children) {
    const Quota& parent = quotas_[parent_id.value];
    if (model_[parent_id].role == Role::kManagedParent) zero_the_overflow(parent, children);
    const float weights = sum_of_weights(parent_id);
    Resource asked;
    for (const Child& child : children) asked += child.quota.configured_minimum;
    for (const Child& child : children) {
      Quota& quota = child.quota;
      if (quota.absolute) {
        quota.minimum = shrunk(quota.configured_minimum, asked, parent_id);
        quota.maximum = capped(quota.configured_maximum, parent);
        derive_fractions(quota, parent, estate_.total);
        continue;
      }
      const float by_weight = weights > 1e-6 ? child.given.weight / weights : 0;
      quota.absolute_capacity = std::max(quota.capacity, by_weight) * parent.absolute_capacity;
      quota.absolute_maximum =
          std::clamp(quota.maximum_capacity * parent.absolute_maximum, 0.0F, kLargestShare);
      quota.minimum = part_of_whole(quota.absolute_capacity);
      quota.maximum = part_of_whole(quota.absolute_maximum);
    }
  }

  // Leaves get their template's share in the order of their creation, for as long as it lasts.
  void zero_the_overflow(const Quota& parent, const std::vector<Child>& children) const {
    float given_out = 0;
    for (const Child& child : children) {
      if (!model_[child.id].settings.dynamic) continue;
      child.quota.capacity = templated_share(model_, child.id, estate_);
      const float share = child.quota.capacity * parent.absolute_capacity;
      if (parent.absolute_capacity - given_out + kOverflowSlack >= share) {
        given_out += share;
      } else {
        child.quota.capacity = 0;
        child.quota.configured_minimum = {};
      }
    }
  }

  [[nodiscard]] float sum_of_weights(QueueId parent) const {
    float sum = 0;
    for (const QueueId id : model_.tree[parent].children) {
      if (const Allotment* given = allotment(id)) {
        sum += std::max(given->weight, 0.0F);
      } else if (model_[id].settings.dynamic && model_[parent].role != Role::kManagedParent) {
        sum += 1;  // it weighs on its siblings even under a label where it gets nothing
      }
    }
    return sum;
  }

  [[nodiscard]] Resource part_of_whole(float share) const {
    Resource part;
    for (std::size_t kind = 0; kind < kinds_; ++kind) {
      part[kind] = to_whole(grains(estate_.whole, kind) * share) * grain(kind);
    }
    return part;
  }

  // If siblings ask for more than their parent has, each kind is scaled to just what it has.
  [[nodiscard]] Resource shrunk(Resource minimum, const Resource& asked, QueueId parent) const {
    const Resource& there = quotas_[parent.value].minimum;
    if (parent == QueueId{} && there == Resource{}) return minimum;
    if (!calculator_.less(estate_.total, there, asked)) return minimum;
    for (std::size_t kind = 0; kind < kinds_; ++kind) {
      if (grains(asked, kind) == 0) continue;
      const float ratio =
          static_cast<float>(grains(there, kind)) / static_cast<float>(grains(asked, kind));
      minimum[kind] = to_whole(static_cast<float>(grains(minimum, kind)) * ratio) * grain(kind);
    }
    return minimum;
  }

  [[nodiscard]] Resource capped(const Resource& maximum, const Quota& parent) const {
    const Resource& above =
        parent.configured_maximum == Resource{} ? parent.maximum : parent.configured_maximum;
    const bool own = maximum != Resource{} && !calculator_.less(estate_.whole, above, maximum);
    return own ? maximum : above;
  }

  // The other mode: each kind is dealt out in whole units, and fractions follow from the sizes.

  void divide_by_vectors(QueueId parent, const std::vector<Child>& children) {
    std::vector<Child> takers;
    for (const Child& child : children) {
      if (child.given.minimum_vector) takers.push_back(child);
    }
    for (std::size_t kind = 0; kind < kinds_; ++kind) deal(parent, takers, kind);
    for (const Child& child : takers) {
      child.quota.absolute =
          std::ranges::all_of(std::span(vector_of(child)).first(kinds_),
                              [](const Part& part) { return part.unit == Unit::kAbsolute; });
      derive_fractions(child.quota, quotas_[parent.value], estate_.whole);
    }
  }

  static const CapacityVector& vector_of(const Child& taker) {
    BOBBIN_CHECK(taker.given.minimum_vector.has_value());
    return *taker.given.minimum_vector;
  }

  // One kind of one parent. A zero here gives NaN, which passes every test and is truncated to 0.
  struct Pot {
    double whole = 0;
    double parent = 0;
    double left_for_unit = 0;  // after the units that come first
    double shrinkage = 1;      // of absolute sizes
    double weights = 0;

    [[nodiscard]] double due(Unit unit, double value) const {
      const double left = left_for_unit / parent;
      if (unit == Unit::kAbsolute) return std::floor(shrinkage * left * value);
      if (unit == Unit::kPercent) return std::floor(whole * (parent / whole * left * value / 100));
      const double share = value / weights;
      const double exact = share == 1 ? left_for_unit : whole * (parent / whole * left * share);
      return std::isnan(exact) ? 0 : std::round(exact);
    }
  };

  [[nodiscard]] Pot pot_of(QueueId parent, const std::vector<Child>& takers,
                           std::size_t kind) const {
    const double there = grains(quotas_[parent.value].minimum, kind);
    Pot pot{.whole = grains(estate_.whole, kind), .parent = there, .left_for_unit = there};
    double asked = 0;
    for (const Child& child : takers) {
      const Part& part = vector_of(child)[kind];
      if (part.unit == Unit::kAbsolute) asked = std::floor(asked + grains(part, kind));
      if (part.unit == Unit::kWeight) pot.weights += part.value;
    }
    if (there < asked && model_[parent].role != Role::kManagedParent) {
      pot.shrinkage = static_cast<float>(there) / static_cast<float>(asked);
    }
    return pot;
  }

  [[nodiscard]] double ceiling(const Child& child, QueueId parent, std::size_t kind) const {
    const double whole = grains(estate_.whole, kind);
    const double above = grains(quotas_[parent.value].maximum, kind);
    const Part& part = child.given.maximum_vector[kind];
    const double own =
        std::floor(part.unit == Unit::kPercent ? whole * (above / whole * part.value / 100)
                                               : grains(part, kind));
    return own == 0 ? above : std::min(own, above);
  }

  void deal(QueueId parent, const std::vector<Child>& takers, std::size_t kind) {
    Pot pot = pot_of(parent, takers, kind);
    double left = pot.parent;
    for (const Unit unit : {Unit::kAbsolute, Unit::kPercent, Unit::kWeight}) {
      for (const Child& child : takers) {
        const Part& part = vector_of(child)[kind];
        if (part.unit != unit) continue;
        const double most = ceiling(child, parent, kind);
        double least = std::min(pot.due(unit, grains(part, kind)), most);
        if (kind != Resource::kMemory && child.quota.minimum.memory_mb() == 0) least = 0;
        if (least > left) least = model_[parent].role == Role::kManagedParent ? 0 : left;
        left -= least;
        child.quota.minimum[kind] = to_whole(least) * grain(kind);
        child.quota.maximum[kind] = to_whole(most) * grain(kind);
      }
      pot.left_for_unit = left;
    }
  }

  const Model& model_;
  Calculator calculator_;
  const Estate& estate_;
  std::size_t kinds_;
  std::vector<Quota> quotas_;
};

}  // namespace

Estate Estate::of(const Model& model, const ClusterSize& cluster, std::string_view label) {
  const std::vector<Label>& labels = model.basis->labels;
  const auto id =
      static_cast<std::size_t>(std::ranges::find(labels, label, &Label::name) - labels.begin());
  return {label, id < cluster.by_label.size() ? cluster.by_label[id] : Resource{}, cluster.total};
}

std::vector<Quota> compute_quotas(const Model& model, const Estate& estate,
                                  std::optional<QueueId> only) {
  return Division(model, estate).run(only);
}

float templated_share(const Model& model, QueueId leaf, const Estate& estate) {
  const Allotment* own = model[leaf].under(estate.label);
  const Allotment* parent = model[model.tree[leaf].parent].under(estate.label);
  if (own == nullptr || parent == nullptr) return 0;
  if (!parent->absolute) return own->capacity;
  return fraction(model.basis->calculator(), estate.total, own->minimum_size, parent->minimum_size);
}

}  // namespace bobbin::capacity
