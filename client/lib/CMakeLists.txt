add_library(banditd_client STATIC channel.cc client.cc recorder.cc)
add_library(banditd::client ALIAS banditd_client)
set_target_properties(banditd_client PROPERTIES EXPORT_NAME client)
set_target_properties(banditd_client banditd_messages banditd_services PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_link_libraries(banditd_client PUBLIC banditd_services)
# Only the sources use the lock annotations, so the installed package does not name Abseil.
target_link_libraries(banditd_client PRIVATE $<BUILD_INTERFACE:absl::core_headers>)
target_include_directories(banditd_client SYSTEM PRIVATE ${BOOST_INCLUDE_DIR})
target_compile_features(banditd_client INTERFACE cxx_std_17)

install(TARGETS banditd_client banditd_messages banditd_services EXPORT banditd
        ARCHIVE DESTINATION lib INCLUDES DESTINATION include)
install(EXPORT banditd NAMESPACE banditd:: FILE banditd-targets.cmake DESTINATION lib/cmake/banditd)
install(FILES banditd-config.cmake ${PROJECT_SOURCE_DIR}/proto/find-grpc.cmake DESTINATION lib/cmake/banditd)
install(FILES channel.h client.h DESTINATION include/banditd)
install(DIRECTORY ${PROJECT_BINARY_DIR}/generated/bandit DESTINATION include FILES_MATCHING PATTERN "*.h")
