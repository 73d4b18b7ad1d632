add_executable(empty_server empty_server.cc)
target_link_libraries(empty_server PRIVATE banditd_malloc banditd_services)

add_executable(speed_bench
  batches.cc busy.cc campaign.cc engine.cc features.cc figures.cc floods.cc h2load.cc http.cc idle.cc library.cc main.cc
  neighbours.cc offline.cc reports.cc rewards.cc soak.cc server_under_test.cc unary.cc valkey.cc)
target_link_libraries(speed_bench PRIVATE banditd_test_server)
target_compile_definitions(speed_bench
  PRIVATE EMPTY_SERVER="$<TARGET_FILE:empty_server>" SCRIPTS="${CMAKE_CURRENT_SOURCE_DIR}")
add_dependencies(speed_bench empty_server)

add_library(slow_disk MODULE slow_disk.cc)
set_source_files_properties(soak.cc PROPERTIES COMPILE_DEFINITIONS SLOW_DISK="$<TARGET_FILE:slow_disk>")
add_dependencies(speed_bench slow_disk)
