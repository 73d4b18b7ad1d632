add_proto_library(banditd_records ROOT ${PROJECT_SOURCE_DIR} FILES server/engine/records.proto)
target_link_libraries(banditd_records PUBLIC banditd_messages)

add_library(banditd_engine STATIC
  allocator.cc audit.cc claims.cc commit_loop.cc counts.cc decision.cc decision_counter.cc
  definition.cc describe.cc edits.cc experiment.cc keyring.cc marks.cc meters.cc mirror.cc
  operations.cc planner.cc query_builder.cc registry.cc report.cc segments.cc snapshot.cc
  statistics_codec.cc stopping.cc totals.cc transaction.cc upkeep.cc validation.cc verdict.cc)
target_link_libraries(banditd_engine
  PUBLIC banditd_base banditd_policy banditd_records absl::cleanup absl::flat_hash_map
         absl::flat_hash_set absl::node_hash_map spdlog::spdlog
  PRIVATE PkgConfig::sodium)
