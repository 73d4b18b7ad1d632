add_library(banditd_log STATIC decision_log.cc lines.cc rotating_files.cc)
target_link_libraries(banditd_log PUBLIC banditd_engine)
