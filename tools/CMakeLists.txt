find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(spdlog REQUIRED)
pkg_check_modules(jemalloc REQUIRED IMPORTED_TARGET jemalloc)

bobbin_library(cli am_client am_batch CLI11::CLI11 nlohmann_json::nlohmann_json)
bobbin_library(server scheduler_apps isolation_node spdlog::spdlog)
