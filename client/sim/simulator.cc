#include "client/sim/simulator.h"

#include <algorithm>
#include <memory>

#include "client/sim/pending_events.h"
#include "client/sim/world.h"
#include "server/base/status_macros.h"
#include "server/engine/definition/limits.h"
#include "server/engine/ids/counting.h"
#include "server/engine/report/report.h"
#include "server/engine/serving/decide.h"

namespace banditd {
namespace {

// Enough for a smooth line in a chart.
constexpr int64_t kCurvePoints = 200;

// A step's decisions are made at one instant from one plan, like a batch. The decisions so far, the
// whole run, and one swing of the base rate each take at least this many steps. They are
// judgements: larger steps simulate faster, and make the plan lag more than a server's would.
constexpr int64_t kMinStepsSoFar = 200;
constexpr int64_t kMinStepsPerRun = 600;
constexpr double kMinStepsPerSwing = 40;

class Simulator {
 public:
  Simulator(const Scenario& scenario, uint64_t seed, int run)
      : spec_(scenario.spec), world_(scenario, seed, run), random_(SeededRandom(seed, run, 2)) {}

  absl::StatusOr<SimulatedRun> RunToEnd(const SimulateOptions& options) && {
    ASSIGN_OR_RETURN(definition_, Create(world_.experiment(), 1, TimeAt(0)));
    experiment_ = std::make_unique<Experiment>(definition_, Statistics(), 1);
    if (options.with_truth) truth_.emplace(world_, definition_->experiment().reward());
    RenewLeases(TimeAt(0));
    const int64_t max_step = MaxStepSize();
    const int64_t points = std::min(kCurvePoints, spec_.decisions());
    for (int64_t point = 1; point <= points; ++point) {
      const int64_t end = spec_.decisions() * point / points;
      while (made_ < end) {
        RETURN_IF_ERROR(
            Step(std::min((made_ < spec_.warm_up() ? std::min(end, spec_.warm_up()) : end) - made_,
                          std::clamp<int64_t>(made_ / kMinStepsSoFar, 1, max_step))));
        if (options.observe) {
          experiment_->statistics().WithCommitted([&](const Statistics& committed) {
            options.observe(world_.ElapsedAt(Progress(made_)), committed);
          });
        }
      }
      const double best_share =
          std::exchange(recent_best_, 0) / std::max(std::exchange(recent_, 0), 1.0);
      if (made_ <= spec_.warm_up() && point < points) continue;
      result_.curve.push_back(
          {static_cast<double>(made_), reward_ / std::max(counted_, 1.0), regret_, best_share});
    }
    if (options.with_report || definition_->holdout_share() > 0 ||
        !definition_->metrics().empty() || experiment_->has_budgets()) {
      // The last moment of a run of whole days is still on its last day.
      const Millis end = TimeAt(made_) - (experiment_->has_budgets() ? 1 : 0);
      const v1::Report report =
          MakeReport(*definition_, experiment_->statistics().Committed(), end);
      *result_.result.mutable_budgets() = report.budgets();
      if (report.has_lift()) *result_.result.mutable_lift() = report.lift();
      *result_.result.mutable_metrics() = report.metrics();
      if (options.with_report) result_.ending = {report, truth_ ? truth_->Finish() : Truth()};
    }
    return Finish();
  }

 private:
  int64_t MaxStepSize() const {
    int64_t max_step = std::min<int64_t>(spec_.decisions() / kMinStepsPerRun, kMaxBatchItems);
    if (spec_.world().has_base_rate_swing()) {
      const double swings = static_cast<double>(ToMillis(spec_.duration())) /
                            static_cast<double>(ToMillis(spec_.world().base_rate_swing().period()));
      max_step =
          std::min(max_step, static_cast<int64_t>(static_cast<double>(spec_.decisions()) /
                                                  std::max(swings * kMinStepsPerSwing, 1.0)));
    }
    return std::max<int64_t>(max_step, 1);
  }

  Millis TimeAt(int64_t decisions) const {
    return ToMillis(spec_.start_time()) + world_.ElapsedAt(Progress(decisions));
  }
  double Progress(int64_t decisions) const {
    return static_cast<double>(decisions) / static_cast<double>(spec_.decisions());
  }

  absl::Status Step(int64_t size) {
    const Millis now = TimeAt(made_);
    if (world_.Advance(Progress(made_))) {
      google::protobuf::FieldMask mask;
      mask.add_paths("arms");
      ASSIGN_OR_RETURN(DefinitionPtr next, Update(*definition_, world_.experiment(), mask,
                                                  experiment_->progress().At(now)));
      Redefine(std::move(next));
    }
    for (const int arm : world_.TakeResets()) {
      Statistics reset{.reset_arms = {arm}};
      experiment_->statistics().CommitInMemory(reset);
      Redefine(Reset(*definition_, arm, now));
    }
    if (truth_) truth_->StartStep(size, TimeAt(spec_.decisions()) - now);
    Statistics delta;
    // Pacing follows each request's time, and a visitor's request follows their last response.
    if (definition_->has_campaign()) {
      for (int64_t i = 0; i < size; ++i) DecideBatch(1, TimeAt(made_ + i), delta);
    } else {
      DecideBatch(size, now, delta);
    }
    made_ += size;
    Deliver(TimeAt(made_), delta);
    RenewLeases(TimeAt(made_));
    return status_;
  }

  void DecideBatch(int64_t size, Millis now, Statistics& delta) {
    ad_requests_.resize(world_.varies() ? size : 1);
    ChooseRequests requests;
    for (World::AdRequest& ad_request : ad_requests_) {
      world_.DrawRequest(ad_request);
      requests.Add(ad_request.request, size / ad_requests_.size());
    }

    const World::AdRequest* ad_request = ad_requests_.data();
    const int stride = world_.varies() ? 1 : 0;
    Decide(*experiment_,
           {.requests = requests.all(), .now = now, .random = random_, .keyring = &keyring_},
           [&](const Definition&, Answer& answer) {
             if (!answer.status.ok()) status_ = answer.status;
             TakeAnswer(*ad_request, answer, delta);
             ad_request += stride;
           });
  }

  // A visitor who gets the same decision again does not respond to it again.
  void TakeAnswer(const World::AdRequest& ad_request, Answer& answer, Statistics& delta) {
    if (answer.has_visitor && spec_.world().visitors() > 0)
      world_.RememberVisitor(ad_request,
                             answer.visitor.Seal(keyring_, *definition_, answer.decision.time));
    if (answer.has_arm() && answer.is_decision) {
      Serve(ad_request, answer.decision, 0,
            definition_->has_campaign() ? world_.ValueSlots(ad_request, answer.eligible.arms())[0]
                                        : World::SlotValue{ad_request.best, ad_request.equal_split},
            delta);
    }
    if (answer.slots().empty()) return;
    const auto values = world_.ValueSlots(ad_request, answer.slots()[0].eligible.arms());
    for (int slot = 0; slot < std::ssize(answer.slots()); ++slot)
      Serve(ad_request, answer.slots()[slot].decision, slot, values[slot], delta);
  }

  void Serve(const World::AdRequest& ad_request, const Decision& decision, int slot,
             World::SlotValue value, Statistics& delta) {
    const World::UserResponse user_response = world_.DrawResponse(ad_request, decision.arm, slot);
    if (!user_response.shown) return;
    if (truth_) truth_->AddShown(ad_request, decision.arm);
    const v1::Reward& rule = definition_->experiment().reward();
    const double shortfall = value.best - world_.ValueShare(decision.arm, slot) *
                                              world_.ExpectedValue(ad_request, decision.arm);
    const double weight = made_ < spec_.warm_up() ? 0 : 1;
    regret_ += weight * shortfall;
    equal_split_regret_ += weight * (value.best - value.equal_split);
    best_ += weight * value.best;
    ++recent_;
    if (shortfall == 0) ++recent_best_;
    if (decision.awaits_impression) CountImpression(*definition_, decision, delta);
    if (user_response.reward || rule.kind() != v1::Reward::SCORE) counted_ += weight;
    if (!user_response.reward && user_response.further.empty()) return;
    reward_ += weight * ad_request.bid(decision.arm) * user_response.earned();
    status_.Update(pending_.Add(*definition_, decision, user_response, delta));
  }

  // A simulated server is alone and never crashes, so it may hold all that is left.
  void RenewLeases(Millis now) {
    if (!experiment_->has_budgets()) return;
    const Statistics grants{.delivery = experiment_->RenewLeases(now, /*held_share=*/1)};
    experiment_->statistics().CommitInMemory(grants);
    experiment_->leases().Credit(grants.delivery);
    experiment_->leases().MarkReady();
  }

  // Commits the step's decisions with the rewards that have come by `now`, as a server would.
  void Deliver(Millis now, Statistics& delta) {
    pending_.Deliver(*definition_, now, delta);
    experiment_->statistics().CommitInMemory(delta);
    experiment_->replanner().ReplanIfDue();
    experiment_->PlanTransition(now);
    if (DefinitionPtr next = experiment_->NextDefinition(now)) Redefine(std::move(next));
  }

  void Redefine(DefinitionPtr next) {
    definition_ = std::move(next);
    experiment_->Redefine(definition_);
    experiment_->replanner().Replan();
  }

  SimulatedRun Finish() {
    sim::Simulation::Run& result = result_.result;
    result.set_mean_reward(result_.curve.back().mean_reward);
    result.set_regret(regret_);
    result.set_earned(reward_);
    result.set_equal_split_regret(equal_split_regret_);
    result.set_share_of_best(best_ == 0 ? 1 : 1 - regret_ / std::abs(best_));
    if (definition_->experiment().state() != v1::Experiment::STOPPED) return std::move(result_);
    Statistics delta;
    Deliver(TimeAt(made_) + 2 * kMaxWindow, delta);
    result.set_winner(definition_->experiment().winner());
    result.set_stopped_at(experiment_->progress().At(0).n);
    // With no active arm there is no winner.
    if (result.winner().empty()) return std::move(result_);
    const double best = world_.BaseExpectedReward(world_.BestArm());
    result.set_winner_quality(
        best == 0 ? 1 : world_.BaseExpectedReward(world_.Find(result.winner())) / best);
    return std::move(result_);
  }

  const sim::Scenario& spec_;
  World world_;
  Random random_;
  const Keyring keyring_{Keyring::Rotate({}, 0).value()};
  DefinitionPtr definition_;
  std::unique_ptr<Experiment> experiment_;
  std::vector<World::AdRequest> ad_requests_;
  PendingEvents pending_;
  std::optional<TruthTracker> truth_;
  absl::Status status_;

  SimulatedRun result_;
  int64_t made_ = 0;
  // The decisions that the mean reward is over.
  double counted_ = 0;
  double reward_ = 0;
  double regret_ = 0;
  double equal_split_regret_ = 0;
  double best_ = 0;
  double recent_ = 0;
  double recent_best_ = 0;
};

}  // namespace

absl::StatusOr<SimulatedRun> Simulate(const Scenario& scenario, uint64_t seed, int run,
                                      const SimulateOptions& options) {
  return Simulator(scenario, seed, run).RunToEnd(options);
}

}  // namespace banditd
