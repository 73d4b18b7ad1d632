find_package(GTest CONFIG REQUIRED)
find_path(RAPIDCHECK_INCLUDE_DIR rapidcheck.h REQUIRED)
find_library(RAPIDCHECK_LIBRARY rapidcheck REQUIRED)
file(GLOB debian_postgres /usr/lib/postgresql/*/bin)
find_path(POSTGRES_BIN initdb PATHS ${CMAKE_PREFIX_PATH}/bin ${debian_postgres} NO_DEFAULT_PATH)
find_path(POSTGRES_BIN initdb REQUIRED)
find_program(GRPCURL grpcurl)

add_library(banditd_test_support STATIC
  support/helpers.cc support/loopback.cc support/postgres_server.cc support/process.cc
  support/raw_http.cc)
target_link_libraries(banditd_test_support
  PUBLIC banditd_engine banditd_sim banditd_store GTest::gmock GTest::gtest PkgConfig::nghttp2
         ${RAPIDCHECK_LIBRARY})
target_include_directories(banditd_test_support SYSTEM PUBLIC ${RAPIDCHECK_INCLUDE_DIR})
target_compile_definitions(banditd_test_support
  PUBLIC EXAMPLES="${PROJECT_SOURCE_DIR}/client/examples" PRIVATE POSTGRES_BIN="${POSTGRES_BIN}")

add_library(banditd_test_server STATIC support/neighbours.cc support/server.cc)
target_link_libraries(banditd_test_server PUBLIC banditd_test_support)
target_compile_definitions(banditd_test_server
  PUBLIC BANDITD="$<TARGET_FILE:banditd>" BANDITCTL="$<TARGET_FILE:banditctl>")
add_dependencies(banditd_test_server banditd banditctl)

# All that the tests and the fuzzers need, which leaves out the benchmarks.
add_custom_target(suites)

# add_suite(<name> SOURCES <file>... [LIBRARIES <target>...])
function(add_suite name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  add_executable(${name} ${arg_SOURCES})
  target_link_libraries(${name} PRIVATE ${arg_LIBRARIES} banditd_test_support GTest::gtest_main)
  # The code under test is optimised in its libraries. The tests' own builds in half the time without.
  target_compile_options(${name} PRIVATE -O0)
  add_dependencies(suites ${name})
  add_test(NAME ${name} COMMAND ${name} --gtest_brief=1)
  # Without the second, gRPC 1.51 takes half a minute to find a restarted server.
  set_tests_properties(${name} PROPERTIES TIMEOUT 1500
    ENVIRONMENT "RC_PARAMS=seed=1;GRPC_CLIENT_CHANNEL_BACKUP_POLL_INTERVAL_MS=50")
endfunction()

add_subdirectory(bench)
add_subdirectory(formats)

# These folders mirror the source's.
file(GLOB_RECURSE policy_tests CONFIGURE_DEPENDS server/base/*.cc server/policy/*.cc)
file(GLOB_RECURSE engine_tests CONFIGURE_DEPENDS server/engine/*.cc server/log/*.cc server/net/*.cc server/store/*.cc)
file(GLOB_RECURSE http_tests CONFIGURE_DEPENDS server/calls/*.cc server/http/*.cc)
add_suite(policy_test SOURCES ${policy_tests})
add_suite(engine_test LIBRARIES banditd_eval banditd_log banditd_net PkgConfig::sodium SOURCES ${engine_tests})
add_suite(http_test LIBRARIES banditd_http banditd_log SOURCES ${http_tests})
file(GLOB sim_tests CONFIGURE_DEPENDS client/eval/*.cc client/files/*.cc client/sim/*.cc)
add_suite(sim_test LIBRARIES banditd_baselines banditd_random_worlds banditd_eval SOURCES ${sim_tests})
target_compile_options(sim_test PRIVATE -O1)  # It runs the loops of many simulations.
add_suite(e2e_test LIBRARIES banditd_eval banditd_rpc banditd_test_server SOURCES
  client/lib/client_test.cc e2e/api_test.cc e2e/banditctl_test.cc e2e/operating_test.cc e2e/security_test.cc)
if(GRPCURL)
  target_compile_definitions(e2e_test PRIVATE GRPCURL="${GRPCURL}")
endif()

# The client library's batching and retries, for the thread sanitizer. It takes gRPC's headers and
# none of its libraries, so the link fails if this code comes to need gRPC's runtime.
add_executable(lib_test
  client/lib/batcher_test.cc client/lib/recorder_test.cc ${PROJECT_SOURCE_DIR}/client/lib/recorder.cc)
target_include_directories(lib_test SYSTEM PRIVATE
  $<TARGET_PROPERTY:gRPC::grpc++,INTERFACE_INCLUDE_DIRECTORIES>)
target_link_libraries(lib_test
  PRIVATE absl::core_headers banditd_messages GTest::gmock GTest::gtest_main Threads::Threads)
add_dependencies(suites lib_test)
add_test(NAME lib_test COMMAND lib_test --gtest_brief=1)
set_tests_properties(lib_test PROPERTIES TIMEOUT 300)

add_suite(faults_test LIBRARIES banditd_test_server SOURCES
  faults/budgets_test.cc faults/clock_test.cc faults/commit_cutter.cc faults/damage_test.cc faults/events_test.cc
  faults/flipped_bit_test.cc
  faults/neighbours_test.cc faults/one_server_test.cc faults/postgres_test.cc faults/replicas_test.cc
  faults/tracking_test.cc faults/traffic.cc)
set_tests_properties(faults_test PROPERTIES COST 1000)  # It takes longest, so it starts first.
# These are preloaded into servers.
foreach(shim failing_disk stepped_clock)
  add_library(${shim} MODULE faults/${shim}.cc)
  target_compile_options(${shim} PRIVATE -fno-sanitize=all)
  target_link_options(${shim} PRIVATE -fno-sanitize=all)
  string(TOUPPER ${shim} macro)
  target_compile_definitions(faults_test PRIVATE ${macro}="$<TARGET_FILE:${shim}>")
  add_dependencies(faults_test ${shim})
endforeach()

if(BANDITD_FUZZ)
  # The code under test is compiled again with coverage, so that the other tests run without it.
  set(decision_id_fuzz server/engine/ids/id_header.cc server/engine/ids/keyring.cc server/engine/ids/sections.cc)
  set(files_fuzz client/eval/log_line.cc client/files/arm_rows.cc client/files/csv_reader.cc
                 client/files/message_file.cc
                 client/files/scalars.cc client/files/yaml_document.cc client/sim/arms_csv.cc
                 client/sim/labelled_rows.cc client/sim/scenario.cc server/engine/definition/validation.cc
                 server/net/tokens.cc)
  set(store_fuzz server/engine/commit/ledger_page.cc server/engine/ids/ledger.cc
                 server/engine/definition/decode_definition.cc server/engine/serving/counts.cc
                 server/engine/serving/delivery_codec.cc
                 server/engine/serving/statistics_bounds.cc server/engine/serving/statistics_codec.cc)
  set(http_fuzz server/calls/choose_reader.cc server/engine/definition/url.cc
                server/http/automated.cc server/http/cross_site.cc
                server/http/transport/errors.cc server/http/transport/http1.cc server/http/transport/http2.cc
                server/http/transport/message.cc server/http/transport/protocol.cc server/http/wire.cc
                server/http/response_json.cc)
  foreach(name decision_id_fuzz files_fuzz http_fuzz store_fuzz)
    list(TRANSFORM ${name} PREPEND ${PROJECT_SOURCE_DIR}/)
    add_executable(${name} fuzz/${name}.cc ${${name}})
    add_dependencies(suites ${name})
    target_compile_options(${name} PRIVATE -fsanitize=fuzzer)
    target_link_libraries(${name} PRIVATE banditd_eval banditd_rpc PkgConfig::nghttp2 -fsanitize=fuzzer)
    # The libraries define the same functions, and the first definition is the one that is used.
    target_link_options(${name} PRIVATE LINKER:--allow-multiple-definition)
  endforeach()
endif()
