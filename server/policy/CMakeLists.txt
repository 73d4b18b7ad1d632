add_library(banditd_policy STATIC
  assessment.cc beliefs.cc changes.cc delays.cc epsilon_greedy.cc evidence.cc history.cc observations.cc plan.cc
  policy.cc rate_model.cc rate_prior.cc schedule.cc statistics.cc thompson.cc win_shares.cc)
target_link_libraries(banditd_policy PUBLIC banditd_messages absl::fixed_array absl::inlined_vector)
