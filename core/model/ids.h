// Typed ids: one kind cannot be passed for another.
#pragma once

#include <compare>
#include <cstdint>
#include <functional>

namespace bobbin {

template <class Tag, class Number>
struct Id {
  Number value = 0;
  friend constexpr auto operator<=>(Id, Id) = default;
};

// An application; on the command line, a job. Numbered from 1.
using AppId = Id<struct AppTag, std::uint64_t>;
// A virtual node. Numbered from 0 without gaps.
using NodeId = Id<struct NodeTag, std::uint32_t>;
// A position in the list of queues that the scheduler was given. The root is 0.
using QueueId = Id<struct QueueTag, std::uint32_t>;
// A position in the list of node labels. Nodes and asks without one have 0.
using LabelId = Id<struct LabelTag, std::uint16_t>;
// A Unix account.
using UserId = Id<struct UserTag, std::uint32_t>;
// One of an application's asks. Its AM picks the number, from 0.
using AskId = Id<struct AskTag, std::uint32_t>;
// The ask under which a managed AM's own container is granted.
inline constexpr AskId kMasterAsk{UINT32_MAX};
// A slab index and its generation, so a stale id names nothing. Never 0.
using ContainerId = Id<struct ContainerTag, std::uint64_t>;
// An AM's own name for a piece of work: the 7 of task 12.7. Never 0.
using TaskKey = Id<struct TaskTag, std::uint64_t>;

// One run of a task. A start is idempotent by this pair.
struct TaskTry {
  TaskKey key;
  std::uint64_t number = 1;
  friend constexpr auto operator<=>(const TaskTry&, const TaskTry&) = default;
};

}  // namespace bobbin

template <class Tag, class Number>
struct std::hash<bobbin::Id<Tag, Number>> {
  std::size_t operator()(bobbin::Id<Tag, Number> id) const noexcept { return id.value; }
};
