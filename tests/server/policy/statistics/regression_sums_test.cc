#include "server/policy/statistics/regression_sums.h"

#include <vector>

#include "server/base/random.h"
#include "tests/support/helpers.h"

namespace banditd {
namespace {

// Each of 40 features has 8 categories, and is sometimes missing.
std::vector<uint16_t> RandomContext(Random& random) {
  std::vector<uint16_t> context{0};
  const size_t features = UniformIndex(random, 10) == 0 ? 2 : 40;
  for (size_t feature = 0; feature < features; ++feature)
    context.push_back(static_cast<uint16_t>(1 + 8 * feature + UniformIndex(random, 8)));
  return context;
}

TEST(RegressionSums, TheGramMatrixIsTheSameWhetherContextsAreListedOrNot) {
  Random random(1);
  RegressionSums total;
  DenseSums expected;
  expected.Grow(RegressionSums::Pair(0, 321));
  DenseSums expected_contexts;
  for (const int count : {1, 5, 50, 2000, 5}) {
    RegressionSums part;
    for (int i = 0; i < count; ++i) {
      const std::vector<uint16_t> context = RandomContext(random);
      part.Count(context);
      expected_contexts.Add(context, 1);
      for (const uint16_t a : context) {
        for (const uint16_t b : context)
          expected.values[RegressionSums::Pair(std::min(a, b), b)] += a <= b ? 2 : 0;
      }
    }
    // A few contexts take far less room than their matrix, and many are no longer listed.
    EXPECT_EQ(part.pairs.values.size() > 1000, count == 2000) << count;
    EXPECT_LE(part.listed.size(), 50U);
    total += part;
    DenseSums gram;
    total.AddGramTo(gram, 2);
    gram.Grow(expected.values.size());
    EXPECT_TRUE(gram == expected) << count;
    EXPECT_EQ(total.Contexts().values, expected_contexts.values);
    EXPECT_EQ(total.count(), expected_contexts.Get(0));
  }
}

}  // namespace
}  // namespace banditd
