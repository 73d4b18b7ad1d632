# Parsing protobuf's, Abseil's and the standard headers took a quarter of a cold build, so the programs
# and their libraries share one precompiled copy. Clang's builds go without, and so find any include
# that is missing.
if(NOT CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  return()
endif()

file(CONFIGURE OUTPUT precompiled.cc CONTENT "")
# Position-independent code, which the client library needs, cannot use the same copy.
foreach(pic ON OFF)
  set(target banditd_precompiled_${pic})
  add_library(${target} OBJECT ${PROJECT_BINARY_DIR}/precompiled.cc)
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ${pic})
  target_link_libraries(${target} PRIVATE absl::statusor protobuf::libprotobuf Threads::Threads)
  target_precompile_headers(${target} PRIVATE
    <absl/container/flat_hash_map.h> <absl/container/flat_hash_set.h> <absl/status/statusor.h>
    <absl/strings/str_cat.h> <absl/strings/str_format.h> <absl/time/time.h>
    <google/protobuf/generated_message_reflection.h> <google/protobuf/map_field.h>
    <google/protobuf/struct.pb.h> <google/protobuf/util/time_util.h> <google/protobuf/wire_format.h>
    <algorithm> <chrono> <filesystem> <functional> <future> <random> <ranges> <shared_mutex> <thread>)
endforeach()

foreach(folder proto server client/ctl client/eval client/files client/lib client/sim)
  get_directory_property(targets DIRECTORY ${folder} BUILDSYSTEM_TARGETS)
  foreach(target IN LISTS targets)
    get_target_property(pic ${target} POSITION_INDEPENDENT_CODE)
    if(NOT pic)
      set(pic OFF)
    endif()
    target_precompile_headers(${target} REUSE_FROM banditd_precompiled_${pic})
  endforeach()
endforeach()
