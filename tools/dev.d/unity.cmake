# Most of a compilation goes on headers that neighbours share, so a target's sources are compiled
# several at a time. Two that declare the same private name are kept apart.

set(unity_group_size 8) # more would leave one core idle at the end, and take gigabytes

# The names that `source` declares in its unnamed namespaces, where each starts in the first column.
function(private_names source result)
  file(READ ${source} text)
  string(REGEX REPLACE "[][;]" "=" text "${text}") # these would part or join CMake's lists
  string(REGEX MATCHALL "\n(namespace {|}  // namespace|[A-Za-z=][^\n(={]*[(={])" starts "${text}")
  set(names "")
  set(inside FALSE)
  foreach(start IN LISTS starts)
    if(start STREQUAL "\nnamespace {")
      set(inside TRUE)
    elseif(start MATCHES "^\n}")
      set(inside FALSE)
    elseif(inside AND NOT start MATCHES "^\n(TEST|INSTANTIATE|static_assert|using [A-Za-z:_ ]*::)")
      string(REGEX REPLACE "( final)?( : .*)? *[(={]$" "" start "${start}")
      string(REGEX MATCH "[A-Za-z0-9_]+$" name "${start}")
      list(APPEND names ${name})
    endif()
  endforeach()
  set(${result} ${names} PARENT_SCOPE)
endfunction()

function(group_sources target)
  # The small programs should link only what they call, and the scheduler has groups of its own.
  if(NOT BOBBIN_SANITIZE AND NOT
      (CMAKE_BUILD_TYPE STREQUAL Release AND target MATCHES "^tools_|^scheduler_sim$|_test$"))
    return()
  endif()
  # CMake includes them by absolute paths, and __FILE__ would keep clones from sharing a cache.
  target_compile_options(${target} PRIVATE -fmacro-prefix-map=${PROJECT_SOURCE_DIR}/=)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  foreach(source ${ARGN})
    private_names(${source} names)
    foreach(group RANGE 1000)
      set(others ${names_${group}})
      list(REMOVE_ITEM others "" ${names})
      list(LENGTH members_${group} size)
      if(size LESS unity_group_size AND "${others}" STREQUAL "${names_${group}}")
        list(APPEND members_${group} ${source})
        list(APPEND names_${group} ${names})
        set_source_files_properties(${source} PROPERTIES UNITY_GROUP group${group})
        break()
      endif()
    endforeach()
  endforeach()
endfunction()
