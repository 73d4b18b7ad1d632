#pragma once

#include <atomic>
#include <climits>
#include <future>
#include <memory>

#include "server/engine/engine.h"
#include "server/store/sql_store.h"
#include "tests/support/test_store.h"

namespace banditd {

// Time passes only as the test moves it, and is never in doubt.
class TestClock final : public Clock {
 public:
  explicit TestClock(const std::atomic<Millis>& now) : now_(now) {}

  Millis Now() const override { return now_; }
  Millis Steady() const override { return now_; }
  bool InDoubt() const override { return false; }
  Millis Skew() const override { return 0; }
  void Check(std::optional<Millis> /*database_time*/) override {}

 private:
  const std::atomic<Millis>& now_;
};

// A whole server but for gRPC, on a real store, with fast ticks and a clock that the test moves.
class TestEngine {
 public:
  static constexpr Millis kStart = 1'900'000'000'000;

  static constexpr CommitLoop::Options kFastTicks{.tick = std::chrono::milliseconds(2)};

  explicit TestEngine(const TestStore& store, Millis start = kStart,
                      CommitLoop::Options commits = kFastTicks,
                      std::unique_ptr<DecisionLog> decision_log = nullptr)
      : now(start),
        engine(MakeSqlStore(Must(store.Connect())),
               {std::make_unique<TestClock>(now), commits, std::move(decision_log)}),
        allocator(engine.allocator()),
        operations(engine.operations()) {
    Must(engine.Start());
  }

  v1::Experiment Create(const std::string& yaml) {
    return Must(
        operations.Create(Yaml<v1::CreateExperimentRequest>("experiment: " + yaml), "test"));
  }

  absl::StatusOr<v1::Experiment> Update(const std::string& yaml) {
    return operations.Update(Yaml<v1::UpdateExperimentRequest>("experiment: " + yaml), "test");
  }

  template <typename Request>
  static Request Named(const std::string& name = "e") {
    Request request;
    request.set_name(name);
    return request;
  }

  v1::Report Report(const std::string& name = "e") {
    return Must(operations.GetReport(Named<v1::GetReportRequest>(name)));
  }

  // Waits for the answers. The caller gives up once the call has been prolonged `patience` times.
  void ChooseInto(const ChooseRequests& requests, std::span<v1::ChooseArmResponse* const> responses,
                  int patience = INT_MAX) {
    struct WaitingCall final : PendingCall {
      absl::Status Prolong() override {
        return patience-- > 0 ? absl::OkStatus() : absl::CancelledError("gone");
      }
      void Finish(const absl::Status& status) override {
        std::promise(std::move(result)).set_value(status);
      }
      int patience = 0;
      std::promise<absl::Status> result;
    } call;
    call.patience = patience;
    std::future<absl::Status> result = call.result.get_future();
    allocator.Choose(requests.all(), responses, call);
    Must(result.get());
  }

  std::vector<v1::ChooseArmResponse> ChooseMany(int count, const v1::ChooseArmRequest& request) {
    std::vector<v1::ChooseArmResponse> responses(count);
    std::vector<v1::ChooseArmResponse*> slots(count);
    for (int i = 0; i < count; ++i) slots[i] = &responses[i];
    ChooseInto(ChooseRequests(request, count), slots);
    return responses;
  }

  // On the experiment named "e"; with an `arm`, that one alone is eligible.
  std::vector<v1::ChooseArmResponse> ChooseMany(int count, const std::string& arm = "") {
    v1::ChooseArmRequest request;
    request.set_experiment("e");
    if (!arm.empty()) request.mutable_eligible()->add_arms(arm);
    return ChooseMany(count, request);
  }

  v1::ChooseArmResponse Choose(const std::string& arm = "") { return ChooseMany(1, arm)[0]; }

  absl::StatusOr<v1::Outcome> Reward(const std::string& id, std::optional<double> reward = {}) {
    v1::RecordRewardRequest request;
    request.set_decision_id(id);
    if (reward) request.set_reward(*reward);
    return Record(request);
  }

  absl::StatusOr<v1::Outcome> Impression(const std::string& id) {
    v1::RecordImpressionRequest request;
    request.set_decision_id(id);
    return Record(request);
  }

  // `fields` is YAML, such as "metric: sale, reward: 5".
  template <typename Request = v1::RecordRewardRequest>
  absl::StatusOr<v1::Outcome> Send(const std::string& id, const std::string& fields) {
    auto request = Yaml<Request>("{" + fields + "}");
    request.set_decision_id(id);
    return Record(request);
  }

  absl::StatusOr<v1::Outcome> Retract(const std::string& id, const std::string& fields = "") {
    return Send<v1::RetractRewardRequest>(id, fields);
  }

  template <typename Request>
  absl::StatusOr<v1::Outcome> Record(const Request& request) {
    const auto result = std::make_shared<std::promise<absl::StatusOr<v1::Outcome>>>();
    const Request* pointer = &request;
    Must(allocator.Record(std::span(&pointer, 1), [result](std::vector<FeedbackEvent>& events) {
      // Copies of an error share a reference count inside prebuilt Abseil, where the thread
      // sanitizer cannot see it, so the test's thread gets an error of its own.
      const absl::Status& status = events[0].result.status();
      result->set_value(status.ok() ? events[0].result
                                    : absl::Status(status.code(), status.message()));
    }));
    return result->get_future().get();
  }

  absl::StatusOr<v1::Experiment> Reset(const std::string& arm = "") {
    auto request = Named<v1::ResetExperimentRequest>();
    request.set_arm(arm);
    return operations.Reset(request, "test");
  }

  v1::ListTotalsResponse Totals() {
    return Must(operations.ListTotals(Named<v1::ListTotalsRequest>()));
  }

  // Brings the plan of "e" up to date at once, as every edit does.
  void Replan() {
    Must(operations.Pause(Named<v1::PauseExperimentRequest>(), "test"));
    Must(operations.Resume(Named<v1::ResumeExperimentRequest>(), "test"));
  }

  bool IsAsleep() const { return engine.ReadGauges().awake_experiments == 0; }
  absl::Status Stop() { return engine.Stop(); }

  std::atomic<Millis> now;
  Engine engine;
  Allocator& allocator;
  Operations& operations;
};

}  // namespace banditd
