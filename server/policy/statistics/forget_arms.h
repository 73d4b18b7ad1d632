#pragma once

#include <vector>

#include "server/policy/statistics/pairs.h"

namespace banditd {

// Takes the arms for which `is_lost` holds out of a trial's samples. A lost peer leaves a blank in
// its place, since the number of peers says whether the request had a choice.
template <typename IsLost>
void ForgetArms(IsLost is_lost, ArmShares& rivals, ArmShares& peers) {
  std::erase_if(rivals, [&](ArmShare rival) { return is_lost(rival.arm); });
  for (size_t i = 1; i < peers.size(); ++i) {
    if (is_lost(peers[i].arm)) peers[i] = {peers.front().arm, 0};
  }
}

}  // namespace banditd
