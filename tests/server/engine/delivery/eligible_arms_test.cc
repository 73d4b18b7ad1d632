
#include "server/engine/delivery/eligible_arms.h"

#include "server/engine/definition/edits.h"
#include "tests/support/helpers.h"

namespace banditd {
namespace {

using ::testing::ElementsAre;
using Names = std::vector<absl::string_view>;

TEST(EligibleArms, RulesNarrowTheActiveArmsInTurn) {
  const DefinitionPtr definition = Must(
      Create(Yaml<v1::Experiment>("{name: e, arms: [A, {name: B, state: PAUSED}, C, D]}"), 1, 0));
  EligibleArms eligible;
  eligible.Reset(*definition);
  EXPECT_EQ(eligible.KeepListed(Names{"D", "B", "A", "D", "unknown"}), 2);
  EXPECT_THAT(eligible.arms(), ElementsAre(0, 3));
  eligible.RemoveIf([](int arm) { return arm == 0; });
  EXPECT_THAT(eligible.arms(), ElementsAre(3));

  eligible.Reset(*definition);
  eligible.RemoveIf([](int /*arm*/) { return false; });
  EXPECT_TRUE(eligible.has_all_active());
  eligible.RemoveIf([](int arm) { return arm == 2; });
  EXPECT_THAT(eligible.arms(), ElementsAre(0, 3));
  EXPECT_FALSE(eligible.has_all_active());
  eligible.KeepListed(Names{"C", "D"});
  EXPECT_THAT(eligible.arms(), ElementsAre(3));

  eligible.Reset(*definition);
  eligible.KeepListed(Names{"A"});
  EXPECT_THAT(eligible.arms(), ElementsAre(0));
}

}  // namespace

}  // namespace banditd
