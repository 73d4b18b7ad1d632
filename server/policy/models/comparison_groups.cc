#include "server/policy/models/comparison_groups.h"

#include <numeric>

namespace banditd {

// These are the connected components, by union-find with path halving.
std::vector<int> FindComparisonGroups(const Observations& observations) {
  std::vector<int> parents(observations.arms());
  std::iota(parents.begin(), parents.end(), 0);
  const auto root = [&](int series) {
    int arm = observations.ArmOf(series);
    while (parents[arm] != arm) arm = parents[arm] = parents[parents[arm]];
    return arm;
  };
  const auto join = [&](int a, int b) {
    const int joined = root(b);
    parents[root(a)] = joined;
  };

  std::vector<bool> has_data(parents.size());
  for (size_t p = 0; p < observations.periods(); ++p) {
    int last = kNoArm;
    for (const auto& cell : observations.Period(p)) {
      has_data[observations.ArmOf(cell.series)] = true;
      if (cell.exposure <= cell.targeted_exposure) continue;
      if (last != kNoArm) join(cell.series, last);
      last = cell.series;
    }
  }
  for (const Observations::Win& win : observations.wins) join(win.winner, win.loser);

  std::vector<int> group_of_root(parents.size());
  std::vector<int> groups(parents.size());
  for (int arm = 0, count = 0; arm < observations.arms(); ++arm) {
    if (!has_data[arm]) continue;
    int& group = group_of_root[root(arm)];
    if (group == 0) group = ++count;
    groups[arm] = group;
  }
  return groups;
}

}  // namespace banditd
