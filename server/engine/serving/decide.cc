#include "server/engine/serving/decide.h"

#include <algorithm>
#include <cassert>
#include <optional>
#include <vector>

#include "server/engine/serving/stages/bids.h"
#include "server/engine/serving/stages/budgets.h"
#include "server/engine/serving/stages/context.h"
#include "server/engine/serving/stages/count.h"
#include "server/engine/serving/stages/dates.h"
#include "server/engine/serving/stages/draft.h"
#include "server/engine/serving/stages/draw.h"
#include "server/engine/serving/stages/fallback_or_winner.h"
#include "server/engine/serving/stages/first_try.h"
#include "server/engine/serving/stages/holdout.h"
#include "server/engine/serving/stages/listed_arms.h"
#include "server/engine/serving/stages/preview.h"
#include "server/engine/serving/stages/progress.h"
#include "server/engine/serving/stages/query.h"
#include "server/engine/serving/stages/slots.h"
#include "server/engine/serving/stages/terms.h"
#include "server/engine/serving/stages/visitor.h"

namespace banditd {
namespace {

template <Flow (*... kStages)(Draft&)>
Flow ApplyInOrder(Draft& draft) {
  return (... && (kStages(draft) == Flow::kContinue)) ? Flow::kContinue : Flow::kStop;
}

// An experiment with no campaign rules pays for one test in place of all of these.
inline Flow ApplyCampaignRules(Draft& draft) {
  if (!draft.batch.definition.has_campaign()) return Flow::kContinue;
  return ApplyInOrder<KeepArmsInDates, ReadVisitor, KeepArmsUnderCaps>(draft);
}

// The stages of a request. Each is in a file of its own in stages/. Every active arm is eligible
// until a rule removes it. A refusal comes before anything is counted.
constexpr auto kReadRequest =
    ApplyInOrder<ServePreview, BeginSlots, KeepListedArms, ApplyCampaignRules, ReadBids,
                 ReadContext, CountSkippedNames, KeepArmsWithBids, KeepFundedArms>;

// The stages of its one decision, or of each of its slots.
constexpr auto kMakeDecision =
    ApplyInOrder<CompleteQuery, ServeReturningVisitor, TossHoldoutCoin, AdvanceProgress,
                 // The arm. The first of these that chooses one decides.
                 ServeFallbackOrWinner, ServeHoldout, TakeFirstTry, DrawFromPlan,
                 // What the answer and the id say of it, and counting.
                 MixInHoldout, RecordTerms, CountDecision, ChargeDecision>;

void AnswerRequest(Draft& draft) {
  if (kReadRequest(draft) == Flow::kStop) return;
  const size_t slots = draft.request.slots;
  do {
    kMakeDecision(draft);
    RecordView(draft);
    if (slots == 0 || !draft.answer.has_arm()) return;
    FinishSlot(draft);
  } while (draft.answer.filled_slots < slots);
}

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
  answer.is_decision = true;
  answer.filled_slots = 0;
  answer.has_visitor = false;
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
  const size_t arm_bytes = definition.largest_arm_bytes() + 1;
  const size_t visitor_bytes =
      definition.has_campaign() && definition.campaign().has_visitors() ? kMaxVisitorBytes : 0;
  // Without features, a holdout or campaign rules, a bare request is drawn from a table however
  // many arms there are.
  const bool has_table = !definition.contextual() && HasNoRules(definition);
  size_t count = 0;
  for (size_t work = 0, bytes = 0; count < input.requests.size() && work < input.max_work;
       ++count) {
    const ChooseRequest& request = input.requests[count];
    if (has_table && request.IsBare()) {
      ++work;
      bytes += arm_bytes;
    } else {
      const size_t slots = CountSlots(request);
      work += CostOf(request, definition);
      bytes += arm_bytes + visitor_bytes +
               (request.slots == 0 ? 0 : slots * (arm_bytes + kResponseOverheadBytes));
    }
    if (bytes > input.max_arm_bytes) break;
  }
  return count;
}

// Returns the answers, which are good until this thread's next call.
std::span<Answer> AnswerRequests(const DecideInput& input, BatchState state, Leases& leases) {
  const Definition& definition = state.definition;
  const auto requests = input.requests.first(CountAffordable(input, definition));
  thread_local std::vector<Answer> buffer;
  if (buffer.size() < requests.size()) buffer.resize(requests.size());
  const std::span answers(buffer.data(), requests.size());

  state.counter.SetMetrics(definition.metric_numbers());
  state.counter.SetTime(state.now, PeriodWidth(state.progress.At(state.now)),
                        definition.arm_count());
  std::optional<BudgetBatch> budgets;
  if (definition.has_campaign() && !state.snapshot.leases().empty())
    state.budgets = &budgets.emplace(definition.campaign(), state.snapshot.leases(), state.now,
                                     requests.size());
  for (size_t i = 0; i < requests.size(); ++i) {
    Reset(state, answers[i]);
    Draft draft(requests.subspan(i), state, answers[i]);
    if (budgets && !leases.ready()) {
      Refuse(draft,
             absl::UnavailableError("this server is still reading the experiment; try again"));
    } else {
      AnswerRequest(draft);
    }
  }
  if (budgets) {
    Statistics& sums = state.counter.sums();
    sums.as_of = std::max(sums.as_of, state.now);
    leases.CountRequests(budgets->Finish(sums.delivery));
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
        return AnswerRequests(input,
                              {.snapshot = snapshot,
                               .definition = *definition,
                               .progress = experiment.progress(),
                               .counter = counter,
                               .random = input.random,
                               .now = input.now,
                               .keyring = input.keyring},
                              experiment.leases());
      });
  for (Answer& answer : answers) sink(*definition, answer);
  return answers.size();
}

}  // namespace banditd
