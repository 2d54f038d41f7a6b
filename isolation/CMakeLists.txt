pkg_check_modules(hwloc REQUIRED IMPORTED_TARGET hwloc)
pkg_check_modules(libcgroup REQUIRED IMPORTED_TARGET libcgroup)

bobbin_library(cgroup core_protocol PkgConfig::libcgroup)
bobbin_library(topology core_config isolation_cgroup PkgConfig::hwloc)
bobbin_library(launch isolation_cgroup)
bobbin_library(node isolation_topology isolation_launch)

# It calls nothing in libcgroup, so --as-needed leaves that out.
bobbin_program(bobbin-launcher launch/main.cc isolation_launch)
# Whatever runs nodes needs it.
add_dependencies(isolation_node bobbin-launcher)
