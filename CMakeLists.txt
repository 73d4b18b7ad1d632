cmake_minimum_required(VERSION 3.25)
project(banditd VERSION 0.2.0 LANGUAGES C CXX)

option(BUILD_TESTING "Build the tests and benchmarks" OFF)
option(BANDITD_JEMALLOC "Link the programs with jemalloc; sanitizers need their own allocator" ON)
option(BANDITD_FUZZ "With the tests, build the libFuzzer programs" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(absl REQUIRED)
include(proto/find-grpc.cmake)
find_path(BOOST_INCLUDE_DIR boost/locale/utf.hpp REQUIRED)  # Its headers come with no CMake package.
find_path(RAPIDJSON_INCLUDE_DIR rapidjson/writer.h REQUIRED)
find_package(Eigen3 CONFIG REQUIRED)
find_package(OpenSSL REQUIRED)
find_package(PostgreSQL REQUIRED)
find_package(ZLIB REQUIRED)
find_package(spdlog REQUIRED)
find_package(CLI11 REQUIRED)
pkg_check_modules(nghttp2 REQUIRED IMPORTED_TARGET libnghttp2)
pkg_check_modules(prometheus REQUIRED IMPORTED_TARGET prometheus-cpp-core)
pkg_check_modules(sodium REQUIRED IMPORTED_TARGET libsodium)
pkg_check_modules(sqlite REQUIRED IMPORTED_TARGET sqlite3)
pkg_check_modules(yaml REQUIRED IMPORTED_TARGET yaml-cpp)

add_library(banditd_malloc INTERFACE)
if(BANDITD_JEMALLOC)
  pkg_check_modules(jemalloc REQUIRED IMPORTED_TARGET jemalloc)
  target_link_libraries(banditd_malloc INTERFACE PkgConfig::jemalloc)
endif()

include(proto/generate.cmake)
include(server/embed.cmake)
include_directories(${PROJECT_SOURCE_DIR})
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers
                    $<$<CXX_COMPILER_ID:Clang>:-Wthread-safety>)

# Clang blames callers for what libstdc++ 12 does inside std::stable_sort.
add_compile_options($<$<CXX_COMPILER_ID:Clang>:-Wno-deprecated-declarations>)

# In a unity build GCC takes each source for a header, in which a file-local type would be a fault.
add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)

# These let GCC vectorise the loops that server/policy/numeric/vectorized.h describes.
add_compile_options("$<$<CXX_COMPILER_ID:GNU>:-fopenmp-simd;-fno-math-errno;-fno-trapping-math>")

add_subdirectory(proto)
add_subdirectory(server)
add_subdirectory(client)
include(precompiled.cmake)
include(deploy/package.cmake)
if(BUILD_TESTING)
  enable_testing()
  add_subdirectory(tests)
endif()
