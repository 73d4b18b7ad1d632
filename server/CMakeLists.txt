add_subdirectory(base)
add_subdirectory(policy)
add_subdirectory(engine)
add_subdirectory(store)
add_subdirectory(log)
add_subdirectory(rpc)
add_subdirectory(http)

add_executable(banditd logging.cc main.cc serve.cc)
target_link_libraries(banditd
  PRIVATE banditd_malloc banditd_http banditd_log banditd_rpc banditd_store CLI11::CLI11)
target_compile_definitions(banditd PRIVATE BANDITD_VERSION="${PROJECT_VERSION}")
