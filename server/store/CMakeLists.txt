add_library(banditd_store STATIC postgres.cc rows_statement.cc schema.cc sql_store.cc sqlite.cc)
target_link_libraries(banditd_store PUBLIC banditd_engine PRIVATE PkgConfig::sqlite PostgreSQL::PostgreSQL)
