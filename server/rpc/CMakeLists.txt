add_library(banditd_rpc STATIC
  access.cc address.cc allocator_service.cc experiments_service.cc grpc_server.cc tls.cc tokens.cc)
target_link_libraries(banditd_rpc
  PUBLIC banditd_engine banditd_services OpenSSL::SSL
  PRIVATE gRPC::grpc++_reflection PkgConfig::sodium)
