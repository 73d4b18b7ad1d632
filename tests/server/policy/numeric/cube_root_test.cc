#include "server/policy/numeric/cube_root.h"

#include <gtest/gtest.h>

#include <cmath>

namespace banditd {
namespace {

TEST(RoughCubeRoot, IsCloseAtEveryScale) {
  EXPECT_EQ(RoughCubeRoot(0), 0);
  for (int step = -10'000; step <= 10'000; ++step) {
    const double x = std::exp(step * 0.0299);
    ASSERT_NEAR(RoughCubeRoot(x) / std::cbrt(x), 1, 5e-5) << x;
  }
}

}  // namespace
}  // namespace banditd
