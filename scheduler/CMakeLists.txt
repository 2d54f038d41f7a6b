find_package(LibXml2 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(RapidJSON REQUIRED)
find_package(SQLite3 REQUIRED)
find_package(TBB REQUIRED)
find_package(ZLIB REQUIRED)

bobbin_library(policy core_model)
target_link_libraries(scheduler_policy PRIVATE LibXml2::LibXml2 nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS})
include(policy/plugin.cmake)
bobbin_library(engine scheduler_policy core_channel TBB::tbb)
bobbin_library(apps scheduler_engine)
bobbin_library(store core_protocol)
target_link_libraries(scheduler_store PRIVATE SQLite::SQLite3)

# A decision passes through many small functions in neighbouring files. Compiled together they are
# inlined, as by link-time optimisation, which would cost every program and test its time again.
function(compile_together target folder)
  if(BOBBIN_SANITIZE) # which has groups of its own
    return()
  endif()
  list(TRANSFORM ARGN REPLACE "(.+)" "${CMAKE_CURRENT_SOURCE_DIR}/${folder}/\\1.cc")
  string(MAKE_C_IDENTIFIER ${folder} group)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  set_source_files_properties(${ARGN} PROPERTIES UNITY_GROUP ${group})
  set_source_files_properties(
    ${CMAKE_CURRENT_BINARY_DIR}/CMakeFiles/${target}.dir/Unity/unity_${group}_cxx.cxx
    PROPERTIES COMPILE_OPTIONS "$<$<CONFIG:Release>:-O3;-finline-limit=600;--param=inline-unit-growth=200>")
endfunction()
compile_together(scheduler_engine engine asks engine grants ledger node_pool offer_choice offers
  order prefetch reservations resize size_classes tree waiting wishes)
compile_together(scheduler_apps apps applications containers nodes resource_manager)
compile_together(scheduler_policy policy/capacity books calculator policy shortcuts
  user_limits walk walk_asks)
compile_together(scheduler_policy policy/fair books heartbeat order policy starvation)

bobbin_library(sim scheduler_apps core_config)
target_link_libraries(scheduler_sim PRIVATE ZLIB::ZLIB)
# A seed must give the same jobs on machines with and without a fused multiply-add.
target_compile_options(scheduler_sim PRIVATE -ffp-contract=off)
