add_library(banditd_client STATIC channel.cc)
target_link_libraries(banditd_client PUBLIC banditd_services)
