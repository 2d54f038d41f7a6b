// One node, offered to a policy: what a heartbeat is in YARN, but made by the engine as soon as it
// could change something. The policy goes through those who wait, in its own order, and grants or
// reserves. Some of YARN's rules, such as headroom that one queue withholds from the next, can be
// stated only in this way.
//
// The engine learns from a fruitless offer which other nodes are worth offering. It assumes that
// they would fare the same unless they fit a size that this one lacked room for. So a policy asks
// about the node only through the functions here, or else calls depends_on_node().
#pragma once

#include <optional>

#include "scheduler/policy/members.h"

namespace bobbin {

// What an ask wishes of the offered node. An ask that does not mind where has the defaults.
struct Wishes {
  // What a grant here would be, or nothing if the ask forbids one.
  [[nodiscard]] std::optional<Locality> met() const {
    if (node) return Locality::kNode;
    if (rack ? !rack_will_do : !anywhere_will_do) return std::nullopt;
    return rack ? Locality::kRack : Locality::kAnywhere;
  }

  bool node = false;
  bool rack = false;
  bool rack_will_do = true;      // another node of a wished rack
  bool anywhere_will_do = true;  // a rack that it has not wished for
  std::size_t places = 0;        // nodes and racks that it wishes for, in all
};

class Offer {
 public:
  enum class Among : std::uint8_t {
    kAll,      // who want something
    kFitting,  // who want something that may fit this node, or are eager (Policy::eager)
    // The same, but what may span nodes must fit them now, beside any room that is set aside.
    kFittingNow,
  };

  [[nodiscard]] virtual NodeId id() const = 0;
  [[nodiscard]] virtual const NodeBooks& node() const = 0;

  // The children of a member in the order of their keys, or null at the end. Those that are held
  // back, halted or set aside are left out. A grant or a reservation ends every such walk.
  [[nodiscard]] virtual const Share* first(const Share& parent, Among among) = 0;
  [[nodiscard]] virtual const Share* next(const Share& child, Among among) = 0;

  [[nodiscard]] virtual bool blacklisted(const AppShare& app) = 0;
  [[nodiscard]] virtual Wishes wishes(const AskShare& ask) = 0;
  // Whether it would fit if the node were empty, and whether it fits now. An ask that may span
  // nodes is measured against all those with this node's label.
  [[nodiscard]] virtual bool could_fit(const AskShare& ask) = 0;
  [[nodiscard]] virtual bool fits(const AskShare& ask) = 0;
  // Whether room is set aside for an ask with a promised start. What fits meanwhile cannot delay
  // that one, so there is no need to keep room from it for any other.
  [[nodiscard]] virtual bool backfilling() const = 0;
  virtual void depends_on_node() = 0;
  // The offer has changed the policy's own books, so a replay must have this heartbeat.
  virtual void changed_books() = 0;

  // It must fit. If the node is reserved for this ask, that reservation ends.
  virtual void grant(const AskShare& ask, Locality locality) = 0;
  // Reserves the node, which must be open. For an ask that may span, the engine instead sets room
  // aside across the machine and grants it when Policy::admit allows; that is charged to nobody,
  // and is refused while another ask has such room. Always try it for such an ask, whatever the
  // policy's conditions for reserving a node: nothing else keeps small tasks from starving it.
  virtual bool reserve(const AskShare& ask, Locality locality) = 0;
  // Of any node.
  virtual void unreserve(const Holding& reservation) = 0;

  // Sets the ask's patience, as others in this offer will see it. If the offer changes nothing
  // else, it is undone, unless a heartbeat interval has passed since this node last counted. The
  // node is offered again for as long as patience changes, so stop counting once no more matters.
  virtual void count(const AskShare& ask, const Patience& patience) = 0;

  // Leaves `who` out of later offers until `until`, which is it or an ancestor, or anything below
  // that changes in what it holds or wants. It only saves time, and the engine may ignore it.
  virtual void set_aside(const Share& who, const Share& until) = 0;

 protected:
  ~Offer() = default;
};

}  // namespace bobbin
