#pragma once

#include <string>
#include <vector>

#include "client/sim/scenario.h"

namespace banditd {

// In these two kinds of world, no one arm is the best for every request.
inline constexpr const char* kIdenticalArms = "identical arms";
inline constexpr const char* kRealFeature = "real feature";

struct DrawnWorld {
  Scenario scenario;
  // The kind of its reward, and a name for each effect that it has.
  std::vector<std::string> kinds;
};

// Draws a world that mixes the simulator's effects independently, so that a policy is measured on
// worlds that nobody chose. It has 2 to 30 arms and 20,000 to 150,000 decisions. The same arguments
// give the same world.
DrawnWorld RandomWorld(uint64_t seed, int index);

}  // namespace banditd
