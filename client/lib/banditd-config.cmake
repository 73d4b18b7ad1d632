# find_package(banditd) gives the target banditd::client. It needs the gRPC that it was built with.
include(${CMAKE_CURRENT_LIST_DIR}/find-grpc.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/banditd-targets.cmake)
