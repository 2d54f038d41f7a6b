#include "am/batch/items.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

namespace bobbin::batch {
namespace {

constexpr const char* kArrayForms =
    "write whole numbers, ranges and steps, as in 1-100, 1,5,9 or 0-90:10";

bool take(std::string_view& text, char wanted) {
  if (!text.starts_with(wanted)) return false;
  text.remove_prefix(1);
  return true;
}

bool take_number(std::string_view& text, std::uint64_t& number) {
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  text = {end, text.end()};
  return error == std::errc{};
}

Error too_many_tasks() { return {"that makes more than 10^15 tasks", "give fewer items"}; }

}  // namespace

Result<ItemList> ItemList::of_array(std::string_view spec) {
  ItemList list;
  for (std::size_t start = 0; start <= spec.size();) {
    const std::size_t end = std::min(spec.find(',', start), spec.size());
    if (const auto added = list.add_range(spec.substr(start, end - start)); !added) {
      return Error{fmt::format("--array {}: {}", spec, added.error().what), added.error().remedy};
    }
    start = end + 1;
  }
  list.close();
  return list;
}

Status ItemList::add_range(std::string_view text) {
  while (take(text, ' ')) {
  }
  std::string_view rest = text;
  Range range{.index = size_, .step = 1};
  bool good = take_number(rest, range.first);
  if (text.starts_with('0')) range.width = text.size() - rest.size();
  std::uint64_t last = range.first;
  if (good && take(rest, '-')) {
    good = take_number(rest, last) && (!take(rest, ':') || take_number(rest, range.step));
  }
  if (good && rest.starts_with('%')) {
    return Error{"an array takes no % limit", "say how many run at once with -j"};
  }
  if (!good || !rest.empty() || range.step == 0) {
    return Error{fmt::format("'{}' is not a number or a range", text), kArrayForms};
  }
  if (last < range.first) {
    return Error{"the range runs backwards", fmt::format("write {}-{}", last, range.first)};
  }
  const std::uint64_t steps = (last - range.first) / range.step;
  if (steps >= kMaxTasks - size_) return too_many_tasks();
  size_ += steps + 1;
  ranges_.push_back(range);
  return {};
}

void ItemList::add(std::string_view item) {
  texts_.append(item);
  ends_.push_back(forgotten_bytes_ + texts_.size());
  ++size_;
}

void ItemList::forget_before(std::uint64_t index) {
  for (; !ends_.empty() && size_ - ends_.size() < index; ends_.pop_front()) {
    texts_.consume(ends_.front() - forgotten_bytes_);
    forgotten_bytes_ = ends_.front();
  }
}

std::optional<std::uint64_t> ItemList::final_size() const {
  if (closed_) return size_;
  return expected_ && *expected_ >= size_ ? expected_ : std::nullopt;
}

std::size_t ItemList::held_bytes() const {
  return texts_.size() + ends_.size() * sizeof(std::uint64_t);
}

std::string ItemList::at(std::uint64_t index) const {
  if (!ranges_.empty()) {
    const Range& range = *std::prev(std::ranges::upper_bound(ranges_, index, {}, &Range::index));
    return fmt::format("{:0{}}", range.first + (index - range.index) * range.step, range.width);
  }
  const std::uint64_t held = index - (size_ - ends_.size());
  BOBBIN_CHECK(held < ends_.size());
  const std::uint64_t start = held == 0 ? forgotten_bytes_ : ends_[held - 1];
  return std::string(texts_.bytes().substr(start - forgotten_bytes_, ends_[held] - start));
}

Result<Items> Items::combine(std::vector<Source> sources) {
  Items items;
  if (!sources.empty() && sources.front().paired) {
    return Error{":::+ and ::::+ pair their items with those before them, and there are none",
                 "give the first items with ::: or ::::"};
  }
  for (std::size_t i = 1; i < sources.size(); ++i) {
    const Source& before = sources[i - 1];
    const std::uint64_t size = sources[i].items.size();
    if (!sources[i].paired) {
      if (size > kMaxTasks / std::max<std::uint64_t>(items.tasks_per_first_item_, 1)) {
        return too_many_tasks();
      }
      items.tasks_per_first_item_ *= size;
    } else if (size != before.items.size()) {
      return Error{fmt::format("{} and {} cannot be paired: they have {} and {} items", before.name,
                               sources[i].name, before.items.size(), size),
                   "give both the same number of items"};
    }
  }
  items.sources_ = std::move(sources);
  if (items.available() > kMaxTasks) return too_many_tasks();
  return items;
}

std::uint64_t Items::tasks_for(std::uint64_t first_items) const {
  std::uint64_t tasks = 0;
  return __builtin_mul_overflow(first_items, tasks_per_first_item_, &tasks) ? kMaxTasks + 1 : tasks;
}

std::uint64_t Items::available() const {
  return sources_.empty() ? 1 : tasks_for(sources_.front().items.size());
}

std::optional<std::uint64_t> Items::total() const {
  if (sources_.empty() || tasks_per_first_item_ == 0) return available();
  const auto first_items = sources_.front().items.final_size();
  return first_items ? std::optional(tasks_for(*first_items)) : std::nullopt;
}

std::vector<std::string> Items::row(std::uint64_t task) const {
  std::vector<std::string> row(sources_.size());
  for (std::size_t i = sources_.size(); i-- > 0;) {
    const ItemList& list = sources_[i].items;
    row[i] = list.at(task % list.size());
    if (!sources_[i].paired) task /= list.size();
  }
  return row;
}

void Items::forget_before(std::uint64_t task) {
  if (!sources_.empty()) first_list().forget_before(task / tasks_per_first_item_);
}

}  // namespace bobbin::batch
