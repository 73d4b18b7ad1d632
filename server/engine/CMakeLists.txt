add_proto_library(banditd_records ROOT ${PROJECT_SOURCE_DIR} FILES server/engine/records.proto)
target_link_libraries(banditd_records PUBLIC banditd_messages)

add_library(banditd_engine STATIC
  allocator.cc audit.cc claims.cc commit_loop.cc decision.cc decision_counter.cc definition.cc
  describe.cc edits.cc experiment.cc keyring.cc marks.cc meters.cc mirror.cc operations.cc owned_folder.cc
  planner.cc query_builder.cc read_file.cc registry.cc report.cc segments.cc snapshot.cc statistics_codec.cc
  stopping.cc text.cc to_json.cc totals.cc transaction.cc upkeep.cc validation.cc verdict.cc)
target_include_directories(banditd_engine SYSTEM PUBLIC ${RAPIDJSON_INCLUDE_DIR})
target_link_libraries(banditd_engine
  PUBLIC banditd_policy banditd_records absl::cleanup absl::flat_hash_map absl::flat_hash_set
         absl::node_hash_map absl::statusor absl::str_format absl::strings absl::time spdlog::spdlog
         Threads::Threads
  PRIVATE PkgConfig::sodium)
