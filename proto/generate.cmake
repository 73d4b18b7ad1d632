# add_proto_library(<target> ROOT <dir> [GRPC] FILES <file>...)
#
# A library of the messages in FILES or, with GRPC, of their services. FILES are relative to ROOT,
# as are the headers: "a/b.proto" is included as "a/b.pb.h".
function(add_proto_library target)
  cmake_parse_arguments(PARSE_ARGV 1 arg GRPC ROOT FILES)
  set(out ${PROJECT_BINARY_DIR}/generated)
  file(MAKE_DIRECTORY ${out})
  file(GLOB api ${PROJECT_SOURCE_DIR}/proto/bandit/v1/*.proto)
  if(arg_GRPC)
    set(suffix grpc.pb)
    set(flags --grpc_out=${out} --plugin=protoc-gen-grpc=$<TARGET_FILE:gRPC::grpc_cpp_plugin>)
  else()
    set(suffix pb)
    set(flags --cpp_out=${out})
  endif()

  add_library(${target} STATIC)
  foreach(file IN LISTS arg_FILES)
    string(REGEX REPLACE "proto$" ${suffix} stem ${out}/${file})
    add_custom_command(
      OUTPUT ${stem}.cc ${stem}.h
      COMMAND protobuf::protoc ${flags} -I ${arg_ROOT} -I ${PROJECT_SOURCE_DIR}/proto
              ${arg_ROOT}/${file}
      DEPENDS ${arg_ROOT}/${file} ${api}
      VERBATIM)
    target_sources(${target} PRIVATE ${stem}.cc)
  endforeach()
  target_compile_options(${target} PRIVATE -w)
  set_target_properties(${target} PROPERTIES UNITY_BUILD OFF)  # Generated files reuse names.
  target_include_directories(${target} SYSTEM PUBLIC $<BUILD_INTERFACE:${out}>)
  target_link_libraries(${target} PUBLIC protobuf::libprotobuf $<$<BOOL:${arg_GRPC}>:gRPC::grpc++>)
endfunction()
