// An XML file as a plain tree. Reading one opens no other file and no connection: an external DTD
// is passed over, and the use of an external entity is an error.
#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "scheduler/policy/hadoop/origin.h"

namespace bobbin::hadoop {

struct XmlElement {
  std::string name;  // without its prefix
  std::vector<std::pair<std::string, std::string>> attributes;
  std::string text;  // what stands directly in it, in UTF-8, without comments, not trimmed
  std::vector<XmlElement> children;
  Origin origin;

  // Null if it has none of that name.
  [[nodiscard]] const std::string* attribute(std::string_view wanted) const;
};

// The root element.
Result<XmlElement> read_xml(const std::string& path);

// The root element's name, even if the file is malformed further on; empty if it has none.
Result<std::string> read_xml_root(const std::string& path);

}  // namespace bobbin::hadoop
