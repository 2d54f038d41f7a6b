// The placement rules, which name the queue of a new application: the first that has an answer
// decides. Whether that queue can be made, and whether the user may use it, is for the caller.
#pragma once

#include <string>
#include <vector>

#include "scheduler/policy/hadoop/xml.h"
#include "scheduler/policy/rules.h"

namespace bobbin::fair {

struct PlacementRule {
  enum class Kind : std::uint8_t {
    kSpecified,
    kUser,
    kPrimaryGroup,
    kSecondaryGroup,
    kDefault,
    kReject,
  };

  Kind kind = Kind::kReject;
  bool create = true;                  // if not, it names only queues that the file declares
  std::string queue = "root.default";  // kDefault's
  std::vector<PlacementRule> parent;   // at most one: it names the queue to place under
};

using PlacementRules = std::vector<PlacementRule>;

// From <queuePlacementPolicy>. Empty if that has no rule.
Result<PlacementRules> read_placement(const hadoop::XmlElement& policy, hadoop::Warnings& warnings);
// What holds without one.
PlacementRules default_placement(bool allow_undeclared, bool user_as_default);

class KnownQueues {
 public:
  [[nodiscard]] virtual bool is_declared(std::string_view path) const = 0;
  [[nodiscard]] virtual bool is_leaf(std::string_view path) const = 0;

 protected:
  ~KnownQueues() = default;
};

// A whole path, or nothing if the rules reject the application.
Result<std::string> place_by(const PlacementRules& rules, const Applicant& applicant,
                             const KnownQueues& queues);

// With "root." before it, unless it has that.
std::string whole_path(std::string_view name);
// Without the white space at its ends, Unicode's too.
std::string_view trimmed_name(std::string_view name);

}  // namespace bobbin::fair
