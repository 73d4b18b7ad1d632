#include "server/engine/serving/decide.h"

#include <algorithm>
#include <cassert>
#include <tuple>
#include <vector>

#include "server/engine/serving/stages/bids.h"
#include "server/engine/serving/stages/context.h"
#include "server/engine/serving/stages/count.h"
#include "server/engine/serving/stages/draft.h"
#include "server/engine/serving/stages/draw.h"
#include "server/engine/serving/stages/fallback_or_winner.h"
#include "server/engine/serving/stages/first_try.h"
#include "server/engine/serving/stages/holdout.h"
#include "server/engine/serving/stages/listed_arms.h"
#include "server/engine/serving/stages/progress.h"
#include "server/engine/serving/stages/query.h"
#include "server/engine/serving/stages/terms.h"

namespace banditd {
namespace {

template <Flow (*... kStages)(Draft&)>
void ApplyInOrder(Draft& draft) {
  std::ignore = (... && (kStages(draft) == Flow::kContinue));
}

// The stages of a decision. Each is in a file of its own in stages/.
constexpr auto kApplyStages = ApplyInOrder<
    // Eligibility. Every active arm is eligible until a rule here removes it.
    KeepListedArms,
    // The rest of the request.
    ReadBids, ReadContext, CompleteQuery, TossHoldoutCoin, AdvanceProgress,
    // The arm. The first of these that chooses one decides.
    ServeFallbackOrWinner, ServeHoldout, TakeFirstTry, DrawFromPlan,
    // What the answer and the id say of it, and counting.
    MixInHoldout, RecordTerms, CountDecision>;

// The widest period in which to count new decisions. It is a 2,048th of the experiment's age, so
// that short delays can be measured. While traffic is light it may be up to 256 ms, so as to hold
// about 64 decisions. These are judgements, which trade the size of a commit against its detail in
// time.
Millis PeriodWidth(const Progress& progress) {
  const Millis age = progress.now - std::min(progress.now, progress.started.value_or(progress.now));
  return std::max({Millis{1}, age / 2048, std::min<Millis>(256, 64 * age / (progress.n + 1))});
}

// Clears an answer for a new request, and keeps its memory.
void Reset(const BatchState& state, Answer& answer) {
  answer.status = absl::OkStatus();
  answer.SetArm(kNoArm, 0, v1::ChooseArmResponse::NO_ELIGIBLE_ARM);
  answer.eligible.Reset(state.definition);
  answer.decision.uid = state.definition.uid();
  answer.decision.awaits_impression = state.definition.confirms_impressions();
  answer.decision.clock_behind = state.now < state.definition.last_addition();
  answer.decision.time = state.now;
  answer.decision.window = state.definition.window();
  answer.decision.sections.clear();
}

// Returns how many of the requests to answer under one lock.
size_t CountAffordable(const DecideInput& input, const Definition& definition) {
  const size_t fitting =
      std::min(input.requests.size(), input.max_arm_bytes / (definition.largest_arm_bytes() + 1));
  if (fitting * definition.decision_cost() <= input.max_work) return fitting;
  size_t count = 0;
  // Without features or a holdout, a bare request is drawn from a table however many arms there
  // are.
  for (size_t work = 0; count < fitting && work < input.max_work; ++count)
    work += !definition.contextual() && !HasHoldout(definition) && IsBare(*input.requests[count])
                ? 1
                : definition.decision_cost();
  return count;
}

// Returns the answers, which are good until this thread's next call.
std::span<Answer> AnswerRequests(const DecideInput& input, BatchState state) {
  const Definition& definition = state.definition;
  const auto requests = input.requests.first(CountAffordable(input, definition));
  thread_local std::vector<Answer> buffer;
  if (buffer.size() < requests.size()) buffer.resize(requests.size());
  const std::span answers(buffer.data(), requests.size());

  state.counter.SetMetrics(definition.metric_numbers());
  state.counter.SetTime(state.now, PeriodWidth(state.progress.At(state.now)),
                        definition.arm_count());
  for (size_t i = 0; i < requests.size(); ++i) {
    Reset(state, answers[i]);
    Draft draft(requests.subspan(i), state, answers[i]);
    kApplyStages(draft);
  }
  assert(state.reserved_requests == 0);
  return answers;
}

}  // namespace

size_t Decide(Experiment& experiment, const DecideInput& input, AnswerSink sink) {
  experiment.EnsurePlan();
  DefinitionPtr definition;  // This keeps it alive once the shard is unlocked.
  const std::span<Answer> answers =
      experiment.shards().WithOwnShard([&](const Snapshot& snapshot, DecisionCounter& counter) {
        definition = snapshot.shared_definition();
        return AnswerRequests(input, {.snapshot = snapshot,
                                      .definition = *definition,
                                      .progress = experiment.progress(),
                                      .counter = counter,
                                      .random = input.random,
                                      .now = input.now});
      });
  for (Answer& answer : answers) sink(*definition, answer);
  return answers.size();
}

}  // namespace banditd
