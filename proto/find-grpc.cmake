# Debian's Protobuf has no CMake package of its own, and CMake's module omits what newer ones link.
find_package(Protobuf CONFIG QUIET)
if(NOT Protobuf_FOUND)
  find_package(Protobuf MODULE REQUIRED)
endif()
find_package(gRPC REQUIRED)
