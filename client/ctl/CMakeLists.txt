file(GLOB commands CONFIGURE_DEPENDS *.cc)
add_executable(banditctl ${commands})
target_link_libraries(banditctl PRIVATE banditd_malloc banditd_eval banditd_sim CLI11::CLI11)
set_source_files_properties(command.cc PROPERTIES COMPILE_DEFINITIONS BANDITD_VERSION="${PROJECT_VERSION}")
