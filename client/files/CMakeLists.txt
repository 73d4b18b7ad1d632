add_library(banditd_files STATIC
  arm_rows.cc csv_reader.cc csv_writer.cc input_file.cc message_file.cc retraction_list.cc scalars.cc
  yaml_document.cc)
target_link_libraries(banditd_files PUBLIC banditd_base banditd_messages PRIVATE PkgConfig::yaml ZLIB::ZLIB)
