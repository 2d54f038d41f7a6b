pkg_check_modules(hwloc REQUIRED IMPORTED_TARGET hwloc)
pkg_check_modules(libcgroup REQUIRED IMPORTED_TARGET libcgroup)

bobbin_library(topology core_config PkgConfig::hwloc)
bobbin_library(cgroup core_config PkgConfig::libcgroup)
bobbin_library(launch core_protocol)
bobbin_library(node isolation_topology isolation_cgroup isolation_launch)
