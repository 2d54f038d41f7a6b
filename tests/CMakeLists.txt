find_package(GTest REQUIRED)
find_package(nlohmann_json REQUIRED)

bobbin_library(support core_protocol GTest::gtest GTest::gmock)
target_compile_definitions(tests_support PUBLIC BOBBIN_BIN_DIR="${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")

# bobbin_test(FOLDER DEPENDENCY...) makes one program of a folder's tests: core gives core_test.
function(bobbin_test folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cc)
  list(FILTER sources EXCLUDE REGEX "main\\.cc$")
  if(NOT sources)
    return()
  endif()
  add_executable(${folder}_test ${sources})
  target_link_libraries(${folder}_test PRIVATE tests_support GTest::gtest_main ${ARGN})
  set_target_properties(${folder}_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  gtest_discover_tests(${folder}_test DISCOVERY_MODE PRE_TEST PROPERTIES LABELS ${folder} TIMEOUT 300)
endfunction()

include(GoogleTest)
bobbin_test(core core_config)
bobbin_test(scheduler scheduler_sim)
bobbin_test(isolation isolation_node)
bobbin_test(am am_batch am_client)
bobbin_test(tools tools_cli tools_server)
bobbin_test(e2e am_client nlohmann_json::nlohmann_json)
bobbin_test(guest nlohmann_json::nlohmann_json)
target_compile_definitions(guest_test PRIVATE BOBBIN_GUEST_DIR="${CMAKE_CURRENT_SOURCE_DIR}/guest")
add_dependencies(guest_test bobbin bobbind isolation_test)
add_dependencies(e2e_test bobbin bobbind bobbin-example-am)

add_test(NAME Layout.wrong_way_includes_fail_the_check
  COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/tools/check_includes_test)
set_tests_properties(Layout.wrong_way_includes_fail_the_check PROPERTIES LABELS tools)
