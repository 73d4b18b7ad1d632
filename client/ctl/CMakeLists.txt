add_executable(banditctl
  apply.cc arm.cc changes.cc choose.cc command.cc create.cc edit.cc evaluate.cc
  experiment_flags.cc export.cc get.cc lifecycle.cc list.cc load.cc main.cc record.cc
  report.cc retract.cc retractor.cc rotate_keys.cc scenario_flags.cc session.cc
  simulate.cc table.cc totals.cc update.cc views.cc)
target_link_libraries(banditctl PRIVATE banditd_malloc banditd_eval banditd_sim CLI11::CLI11)
set_source_files_properties(command.cc PROPERTIES COMPILE_DEFINITIONS BANDITD_VERSION="${PROJECT_VERSION}")
