// Which of a folder's files are Hadoop's. People rename them, so an allocation file is known by its
// root element, and the others by a part of their names.
#pragma once

#include <string>
#include <vector>

#include "scheduler/policy/hadoop/properties.h"

namespace bobbin::hadoop {

// Paths, sorted by name.
struct Folder {
  std::string path;
  std::vector<std::string> sites;        // yarn-site*.xml, with yarn-site.xml itself last
  std::vector<std::string> capacities;   // *capacity-scheduler.xml
  std::vector<std::string> allocations;  // Fair's
  std::string resource_types;

  // One that does not exist is empty.
  static Result<Folder> list(const std::string& path, Warnings& warnings);

  // yarn-site.xml and resource-types.xml.
  [[nodiscard]] Result<Properties> read_site_files(Warnings& warnings) const;
  // The file that Hadoop would read for that scheduler, or else the only one; empty if none.
  [[nodiscard]] Result<std::string> capacity_file(Warnings& warnings) const;
  [[nodiscard]] Result<std::string> allocation_file(const Properties& site,
                                                    Warnings& warnings) const;
};

}  // namespace bobbin::hadoop
