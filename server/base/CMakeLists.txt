add_library(banditd_base STATIC owned_folder.cc read_file.cc text.cc to_json.cc)
target_include_directories(banditd_base SYSTEM PUBLIC ${RAPIDJSON_INCLUDE_DIR})
target_link_libraries(banditd_base
  PUBLIC absl::statusor absl::str_format absl::strings absl::time protobuf::libprotobuf Threads::Threads)
