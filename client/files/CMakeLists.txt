add_library(banditd_files STATIC csv_reader.cc csv_writer.cc message_file.cc retraction_list.cc scalars.cc yaml_document.cc)
target_link_libraries(banditd_files PUBLIC banditd_base PRIVATE PkgConfig::yaml)
