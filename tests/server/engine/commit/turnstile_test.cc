#include "server/engine/commit/turnstile.h"

#include <gtest/gtest.h>

#include <thread>
#include <vector>

namespace banditd {
namespace {

TEST(Turnstile, AdmitsItsNumberOfThreadsWhileItIsOnAndAnyWhileOff) {
  Turnstile turnstile(2);
  {
    const std::array<Turnstile::Pass, 3> passes{
        Turnstile::Pass(&turnstile), Turnstile::Pass(&turnstile), Turnstile::Pass(&turnstile)};
  }
  turnstile.Turn(/*on=*/true);
  std::atomic<int> inside = 0;
  std::vector<std::jthread> threads(40);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      for (int i = 0; i < 20; ++i) {
        const Turnstile::Pass pass(&turnstile);
        EXPECT_LE(++inside, 2);
        std::this_thread::yield();
        --inside;
      }
    });
  }
}

}  // namespace
}  // namespace banditd
