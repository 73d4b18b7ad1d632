#pragma once

#include "server/engine/definition/definition.h"
#include "server/engine/definition/limits.h"

namespace banditd {

// What an experiment's statistics may refer to. The defaults fit any experiment.
struct StatisticsBounds {
  static StatisticsBounds Of(const Definition& definition);

  // Whether every index, time and sum in the message is one that such an experiment could have.
  bool Admit(const stored::Statistics& statistics) const;

  // Decision ids hold a rival's number in two bytes.
  int arms = 1 << 16;
  int features = kMaxFeatures;
  // This counts the intercept, and the dimension of being served alone.
  int dimensions = 2001;
  // Only a delta may take rewards back, or reset an arm.
  bool is_delta = false;
};

}  // namespace banditd
