include(layers.cmake)

add_proto_library(banditd_records ROOT ${PROJECT_SOURCE_DIR} FILES server/engine/definition/records.proto)
target_link_libraries(banditd_records PUBLIC banditd_messages)

add_layer(base
  PUBLIC absl::cleanup absl::fixed_array absl::flat_hash_map absl::flat_hash_set absl::inlined_vector
         absl::node_hash_map absl::statusor absl::str_format absl::strings absl::time
         protobuf::libprotobuf Threads::Threads
  PRIVATE PkgConfig::sodium)
target_include_directories(banditd_base SYSTEM PUBLIC ${BOOST_INCLUDE_DIR} ${RAPIDJSON_INCLUDE_DIR})

add_layer(policy/statistics USES base PUBLIC banditd_messages)
add_layer(policy/numeric    USES base PRIVATE Eigen3::Eigen)
add_layer(policy            USES policy/statistics)
add_layer(policy/models     USES policy policy/numeric PUBLIC Eigen3::Eigen)
add_layer(policy/plans      USES policy/models)

add_layer(engine/definition USES policy/plans PUBLIC banditd_records)
add_layer(engine/ids        USES engine/definition PRIVATE PkgConfig::sodium)
add_layer(engine/delivery   USES engine/definition)
add_layer(engine/serving    USES engine/ids engine/delivery SUBFOLDERS stages PRIVATE spdlog::spdlog)
add_layer(engine/report     USES engine/delivery)
add_layer(engine/commit     USES engine/serving PUBLIC spdlog::spdlog)
add_layer(engine/api        USES engine/commit engine/report)
add_layer(engine            USES engine/api)

add_layer(store USES engine/commit PRIVATE PkgConfig::sqlite PostgreSQL::PostgreSQL ZLIB::ZLIB)
add_layer(log   USES engine/api)
add_layer(net   USES base PUBLIC OpenSSL::SSL PRIVATE PkgConfig::sodium spdlog::spdlog)
add_layer(calls USES engine net)
add_layer(rpc   USES calls PUBLIC banditd_services PRIVATE gRPC::grpc++_reflection)

add_layer(http/transport USES net PRIVATE PkgConfig::nghttp2)
add_layer(http           USES calls http/transport PRIVATE PkgConfig::prometheus)
file(GLOB console CONFIGURE_DEPENDS http/web/*.html http/web/*.css http/web/*.js)
embed_files(banditd_http ConsoleFiles ${console} ${UPLOT_FILES} ${NPM}/lit-html/lit-html.js)
# conda-forge's jemalloc replaces free() and not aligned_alloc(), so using that would crash.
target_compile_definitions(banditd_http_transport PRIVATE BOOST_ASIO_DISABLE_STD_ALIGNED_ALLOC)

add_executable(banditd listeners.cc logging.cc main.cc serve.cc)
target_link_libraries(banditd
  PRIVATE banditd_malloc banditd_http banditd_log banditd_rpc banditd_store CLI11::CLI11)
target_compile_definitions(banditd PRIVATE BANDITD_VERSION="${PROJECT_VERSION}")
