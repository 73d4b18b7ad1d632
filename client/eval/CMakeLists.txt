add_proto_library(banditd_evaluations ROOT ${PROJECT_SOURCE_DIR} FILES client/eval/evaluation.proto)

add_library(banditd_eval STATIC
  csv_rows.cc estimator.cc evaluate.cc exporters.cc log_files.cc log_line.cc
  log_rows.cc logged_feedback.cc predictor.cc reward_model.cc rows.cc)
target_link_libraries(banditd_eval PUBLIC banditd_evaluations banditd_sim absl::btree)
