add_executable(empty_server empty_server.cc)
target_link_libraries(empty_server PRIVATE banditd_malloc banditd_services)

file(GLOB sections CONFIGURE_DEPENDS *.cc)
list(FILTER sections EXCLUDE REGEX "(empty_server|slow_disk)[.]cc$")
add_executable(speed_bench ${sections})
target_link_libraries(speed_bench PRIVATE banditd_test_server)
target_compile_definitions(speed_bench
  PRIVATE EMPTY_SERVER="$<TARGET_FILE:empty_server>" SCRIPTS="${CMAKE_CURRENT_SOURCE_DIR}")
add_dependencies(speed_bench empty_server)

add_library(slow_disk MODULE slow_disk.cc)
target_compile_definitions(speed_bench
  PRIVATE SLOW_DISK="$<TARGET_FILE:slow_disk>" STEPPED_CLOCK="$<TARGET_FILE:stepped_clock>")
add_dependencies(speed_bench slow_disk stepped_clock)
