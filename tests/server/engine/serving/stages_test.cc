#include <span>
#include <vector>

#include "server/engine/definition/edits.h"
#include "server/engine/serving/stages/progress.h"
#include "server/engine/serving/stages/query.h"
#include "tests/support/helpers.h"

namespace banditd {
namespace {

TEST(AdvanceProgress, CountsOnlyTheRequestsThatARuleLetsThrough) {
  const DefinitionPtr definition = Must(Create(Yaml<v1::Experiment>("{name: e, arms: [A]}"), 1, 0));
  const Snapshot snapshot(definition, {}, nullptr);
  ProgressCounter progress(0);
  DecisionCounter counter;
  Random random(1);
  BatchState batch{snapshot, *definition, progress, counter, random, kDay};
  const std::vector<ChooseRequest> requests(5);

  // The rule is a budget of two decisions, which runs out inside the batch.
  int budget = 2;
  for (size_t i = 0; i < requests.size(); ++i) {
    Answer answer;
    answer.eligible.Reset(*definition);
    Draft draft{std::span(requests).subspan(i), batch, answer};
    answer.eligible.RemoveIf([&](int /*arm*/) { return budget == 0; });
    if (CompleteQuery(draft) == Flow::kStop) continue;
    AdvanceProgress(draft);
    --budget;
  }
  EXPECT_EQ(progress.At(kDay).n, 2);
}

}  // namespace

}  // namespace banditd
