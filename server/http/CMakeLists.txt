add_library(banditd_http STATIC http_server.cc metrics.cc)
target_link_libraries(banditd_http PUBLIC banditd_rpc PRIVATE httplib::httplib PkgConfig::prometheus)
