cmake_minimum_required(VERSION 3.25)
project(selector LANGUAGES C CXX)

find_package(banditd REQUIRED)
add_executable(selector selector.cc)
target_link_libraries(selector PRIVATE banditd::client)
