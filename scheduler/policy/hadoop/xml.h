// An XML file as a plain tree. Reading one opens no other file and no connection: an external DTD
// is passed over, and the use of an external entity is an error.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "scheduler/policy/hadoop/origin.h"

namespace bobbin::hadoop {

struct XmlElement {
  std::string name;  // without its prefix, if that has been declared
  std::vector<std::pair<std::string, std::string>> attributes;
  std::string text;  // what stands directly in it, in UTF-8, without comments, not trimmed
  std::vector<XmlElement> children;
  Origin origin;

  // Null if it has none of that name.
  [[nodiscard]] const std::string* attribute(std::string_view wanted) const;
};

// Its bytes. A pipe, a device and an empty or huge file are refused.
Result<std::string> read_plain_file(const std::string& path);

// The root element.
Result<XmlElement> read_xml(const std::string& path);

// The path that a path or a file: URL stands for, when it is written in the file `beside`. Nothing
// for any other URL.
std::optional<std::string> local_path(std::string_view reference, std::string_view beside);

// Whether both paths lead to one file.
bool same_file(const std::string& a, const std::string& b);

}  // namespace bobbin::hadoop
