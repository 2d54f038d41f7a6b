// Whether the calling process has only a part of the machine, or a view of its own. Such a caller
// must not hand its tasks to a server outside, so it gets a private one (home.h).
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace bobbin {

enum class Confinement : std::uint8_t { kNone, kTask, kSlurmJob, kCpus, kContainer, kGroups };

// Completes "private to ...".
std::string_view describe(Confinement confinement);

// The first that applies. At most four system calls.
Confinement find_confinement();

// Sixteen hex digits, the same for callers with the same task or job, CPUs, limits, groups and
// namespaces.
std::string confinement_key();

// Names the mounts that we see. A server with others reveals a container that has no other sign.
std::uint64_t mount_namespace();

// Our own group, then the others that we are in, ascending. Tasks have their server's.
std::vector<std::uint32_t> own_groups();

}  // namespace bobbin
