add_library(banditd_policy STATIC
  alias_table.cc assessment.cc beliefs.cc changes.cc context_sums.cc contextual.cc delays.cc
  epsilon_greedy.cc evidence.cc feature_space.cc history.cc integrated_plan.cc interaction.cc
  linear_model.cc observations.cc plan.cc policy.cc rate_model.cc rate_prior.cc schedule.cc
  statistics.cc thompson.cc win_shares.cc)
target_link_libraries(banditd_policy
  PUBLIC banditd_messages absl::fixed_array absl::flat_hash_map absl::inlined_vector absl::strings
  PRIVATE Eigen3::Eigen)
