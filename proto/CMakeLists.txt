set(services bandit/v1/allocator.proto bandit/v1/experiments.proto grpc/health/v1/health.proto)

add_proto_library(banditd_messages ROOT ${CMAKE_CURRENT_SOURCE_DIR}
                  FILES bandit/v1/experiment.proto bandit/v1/report.proto bandit/v1/summary.proto
                        bandit/v1/timeline.proto ${services})
add_proto_library(banditd_services ROOT ${CMAKE_CURRENT_SOURCE_DIR} GRPC FILES ${services})
target_link_libraries(banditd_services PUBLIC banditd_messages)
