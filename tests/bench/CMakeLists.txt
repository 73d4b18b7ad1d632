add_library(banditd_baselines STATIC baselines.cc)
target_link_libraries(banditd_baselines PUBLIC banditd_sim)

add_executable(regret_bench regret_bench.cc)
target_link_libraries(regret_bench PRIVATE banditd_baselines)

add_executable(evidence_bench evidence_bench.cc)
target_link_libraries(evidence_bench PRIVATE banditd_test_support)

add_executable(empty_server empty_server.cc)
target_link_libraries(empty_server PRIVATE banditd_services)

add_executable(serving_bench serving_bench.cc)
target_link_libraries(serving_bench PRIVATE banditd_test_server)
target_compile_definitions(serving_bench PRIVATE EMPTY_SERVER="$<TARGET_FILE:empty_server>")
add_dependencies(serving_bench empty_server)

add_executable(replicas_bench replicas_bench.cc)
target_link_libraries(replicas_bench PRIVATE banditd_test_server)
