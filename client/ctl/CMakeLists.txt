file(GLOB commands CONFIGURE_DEPENDS *.cc)
add_executable(banditctl ${commands})
target_link_libraries(banditctl PRIVATE banditd_malloc banditd_eval banditd_sim CLI11::CLI11)
target_compile_definitions(banditctl PRIVATE BANDITD_VERSION="${PROJECT_VERSION}")
