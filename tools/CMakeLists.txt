find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(spdlog REQUIRED)
pkg_check_modules(jemalloc REQUIRED IMPORTED_TARGET jemalloc)

bobbin_library(cli am_client am_batch CLI11::CLI11 nlohmann_json::nlohmann_json)
bobbin_library(server tools_cli scheduler_apps isolation_node spdlog::spdlog)

bobbin_program(bobbin cli/main.cc tools_cli)

if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/server/main.cc)
  bobbin_program(bobbind server/main.cc tools_server)
  if(NOT BOBBIN_SANITIZE) # the sanitizers bring their own allocators
    # The server names none of jemalloc's symbols, so --as-needed would drop it.
    target_link_libraries(bobbind PRIVATE
      -Wl,--push-state,--no-as-needed ${jemalloc_LINK_LIBRARIES} -Wl,--pop-state)
  endif()
endif()
