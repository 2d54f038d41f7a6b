find_package(benchmark REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_executable(bobbin-bench ${sources})
target_link_libraries(bobbin-bench PRIVATE tools_bench)
target_compile_definitions(bobbin-bench PRIVATE BOBBIN_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
add_dependencies(bobbin-bench bobbin bobbind bobbin-launcher)

if(CMAKE_CXX_COMPILER_ID STREQUAL GNU) # which brings its OpenMP library along
  add_executable(bobbin-bench-task sweeps/main.cc)
  target_compile_options(bobbin-bench-task PRIVATE -O2 -fopenmp)
  target_link_options(bobbin-bench-task PRIVATE -fopenmp)
  add_dependencies(bobbin-bench bobbin-bench-task)
endif()

file(GLOB sources CONFIGURE_DEPENDS micro/*.cc)
add_executable(bobbin-microbench ${sources})
target_link_libraries(bobbin-microbench PRIVATE tools_bench isolation_node benchmark::benchmark_main)
add_dependencies(bobbin-microbench bobbin-launcher)

if(BOBBIN_SANITIZE) # those builds leave this folder out
  return()
endif()

# bench_test(NAME EXPECTED COMMAND...) checks that a measurement still runs, whatever its speed.
function(bench_test name expected)
  add_test(NAME Bench.${name} COMMAND ${ARGN})
  set_tests_properties(Bench.${name} PROPERTIES LABELS bench TIMEOUT 300
    PASS_REGULAR_EXPRESSION ${expected} FAIL_REGULAR_EXPRESSION "ERROR OCCURRED;bobbin-bench: ")
endfunction()

foreach(suite ring engine policy launcher)
  bench_test(the_${suite}_suite_runs items_per_second=
    bobbin-microbench --benchmark_filter=^${suite} --benchmark_min_time=0.001)
endforeach()
bench_test(sizes_are_compared "\\| fair \\| [1-9]" bobbin-bench size --seconds 0.01 --policy fair)
bench_test(partitions_are_compared "\\| small \\| [1-9]"
  bobbin-bench partitions --seconds 0.01 --workload small)
