// Writes the fixtures of this build's store format: write_fixture FOLDER. See README.md.
#include <filesystem>
#include <fstream>
#include <iostream>
#include <map>

#include "absl/strings/str_cat.h"
#include "google/protobuf/util/json_util.h"
#include "tests/formats/contents.h"

namespace banditd {
namespace {

namespace fs = std::filesystem;

// 2027-01-01.
constexpr Millis kFirstHour = 1'798'761'600'000;
constexpr const char* kFeatures =
    "features: [{name: placement, categories: [top, side]}, {name: age}]";

// The experiments that get traffic in every round, by name.
std::map<std::string, std::string> BusyExperiments() {
  const auto greedy = [](const std::string& schedule) {
    return "policy: {epsilon_greedy: {" + schedule + "}}";
  };
  return {
      {"clicks", "policy: thompson"},
      {"revenue",
       "reward: {kind: REVENUE, min: -10, max: 100}, policy: {thompson: {min_share: 0.2}}"},
      {"scores", "reward: {kind: SCORE, max: 10}, " + greedy("constant: 0.5")},
      {"shown", "reward: {confirm_impressions: true}, " + greedy("linear: {decisions: 900}")},
      {"decay", greedy("decay: {max_metric: 0.6, practical_difference: 0.1}") +
                    ", stopping: {epsilon_below: 0.01, min_duration: 2d}"},
      {"contexts", kFeatures},
      {"contexts-shown", absl::StrCat(kFeatures, ", reward: {kind: REVENUE, confirm_impressions: ",
                                      "true}, ", greedy("exponential: {half_life: 400}"))},
      {"proved", "stopping: evidence"},
      {"stopped-by-schedule", greedy("inverse_n: 100") + ", stopping: {epsilon_below: 0.5}"},
      {"stopped-by-hand", greedy("steps: [{after: 0, epsilon: 1}, {after: 100, epsilon: 0.3}]")},
      {"paused", "policy: thompson"},
      {"short-window", "reward: {window: 10m}"},
      {"deleted", "policy: thompson"},
  };
}

v1::ChooseArmRequest RequestFor(const std::string& experiment, const std::string& placement = "") {
  v1::ChooseArmRequest request;
  request.set_experiment(experiment);
  if (!placement.empty()) (*request.mutable_context())["placement"].set_string_value(placement);
  return request;
}

class FixtureWriter {
 public:
  explicit FixtureWriter(Database database) : database_(database), store_(database) {}

  void Write(const fs::path& folder) {
    engine_.emplace(store_, kFirstHour);
    for (const auto& [name, settings] : BusyExperiments())
      engine_->Create(absl::StrCat("{name: ", name, ", arms: [A, B, C], ", settings, "}"));
    engine_->Create("{name: unused, arms: [{name: \"caf\u00e9\", payload: <b>hello</b>}]}");
    CreateCampaigns();
    ServeRound();
    Must(engine_->operations.RotateKeys({}, "on-call"));
    AwaitCheckpoints();
    Edit();
    ServeRound();
    AwaitCheckpoints();

    // The clock now moves too little for a checkpoint, so the rest stays in the commit log.
    engine_.emplace(store_, engine_->now.load());
    ServeRound();
    Must(engine_->operations.Delete(TestEngine::Named<v1::DeleteExperimentRequest>("deleted"),
                                    "on-call"));
    LeaveDecisiveClicksPending();
    KeepVisitors();
    Must(engine_->Stop());
    Save(folder);
  }

 private:
  void CreateCampaigns() {
    engine_->Create(R"({name: campaign, time_zone: Europe/Berlin, holdout: {share: 0.2},
        reward: {kind: REVENUE, min: -100, cap: 50, retract_for: 1d},
        metrics: [{name: click}, {name: cost, kind: REVENUE, lower_is_better: true}],
        arms: [{name: A, bid: 0.5, group: g, url: "https://shop.example/{decision_id}"},
               {name: B, bid: 0.25, group: g, prior: {selections: 100, reward_sum: 50}},
               {name: C, bid: 1, end_time: "2027-06-01T00:00:00Z"}, {name: D, bid: 0.125}],
        budgets: [{group: g, spend: 1e6, period: DAILY}, {arm: C, selections: 1e6}]})");
    engine_->Create("{name: sticky, arms: [A, B, C], sticky: true}");
    engine_->Create(
        "{name: capped, arms: [{name: A, frequency_cap: {limit: 1, period: 1d}}, "
        "{name: B, frequency_cap: {limit: 1, period: 1d}}]}");
  }

  // Each kept id has had some of these events, and all are sent again.
  void ServeCampaign() {
    const auto events = Yaml<fixture::Fixture>(R"(feedback:
        - {reward: 80, event_id: order}
        - {reward: -30, event_id: refund}
        - {reward: 1, metric: click}
        - {reward: 2.5, metric: cost, event_id: order}
        - {is_retraction: true, event_id: order}
        - {is_retraction: true, metric: click})");
    int sent = 0;
    for (const auto& page :
         engine_->ChooseMany(40, Yaml<v1::ChooseArmRequest>("{experiment: campaign, slots: 2}"))) {
      if (sent > events.feedback_size()) break;
      for (int i = 0; i < events.feedback_size(); ++i) {
        fixture::Feedback& feedback = AddFeedback(page.slots(sent % 2).decision_id());
        feedback.MergeFrom(events.feedback(i));
        if (i < sent) Must(Send(*engine_, feedback));
      }
      ++sent;
    }
  }

  void KeepVisitors() {
    for (const std::string name : {"sticky", "capped"}) {
      for (const auto& first : engine_->ChooseMany(5, RequestFor(name))) {
        fixture::Visit& visit = *fixture_.add_visits();
        (*visit.mutable_request() = RequestFor(name)).set_visitor(first.visitor());
        visit.set_arm(name == "sticky" ? first.arm() : first.arm() == "A" ? "B" : "A");
      }
    }
  }

  void Edit() {
    Must(engine_->operations.Reset(Yaml<v1::ResetExperimentRequest>("{name: campaign, arm: D}"),
                                   "on-call"));
    Must(
        engine_->Update("{name: clicks, arms: [{name: B, payload: new}, {name: A, state: PAUSED}, "
                        "D], reward: {window: 2d}}"));
    Must(engine_->operations.Pause(TestEngine::Named<v1::PauseExperimentRequest>("paused"),
                                   "night-shift"));
    Must(engine_->operations.Stop(
        Yaml<v1::StopExperimentRequest>("{name: stopped-by-hand, winner: A}"), "on-call"));
  }

  // Moves on an hour, and waits until the tables hold all that the commit log did.
  void AwaitCheckpoints() {
    engine_->now += kHour;
    if (!Eventually([&] {
          engine_->now += kSecond;
          // The campaign has budgets, and so never sleeps.
          return engine_->engine.ReadGauges().awake_experiments == 1 &&
                 store_.CountRows("log") == 1;
        })) {
      throw std::runtime_error("the commit log was not cut");
    }
  }

  void ServeRound() {
    for (const auto& [name, settings] : BusyExperiments()) Serve(name);
    ServeCampaign();
  }

  // B earns most, except on the side placement, where A does.
  void Serve(const std::string& name) {
    const v1::Experiment experiment =
        Must(engine_->operations.Get(TestEngine::Named<v1::GetExperimentRequest>(name)));
    const bool is_click = experiment.reward().kind() == v1::Reward::CLICK;
    const bool is_score = experiment.reward().kind() == v1::Reward::SCORE;
    std::vector<v1::RecordRewardRequest> rewards;
    for (int i = 0; i < 120; ++i) {
      const bool side = !experiment.features().empty() && i % 2 == 1;
      v1::ChooseArmRequest request = RequestFor(name);
      if (!experiment.features().empty()) {
        request = RequestFor(name, side ? "side" : "top");
        (*request.mutable_context())["age"].set_number_value(18 + i % 50);
      }
      if (i % 10 == 0)
        *request.mutable_eligible() = Yaml<v1::Eligible>("arms: [A, B, no such arm]");
      const v1::ChooseArmResponse decision = engine_->ChooseMany(1, request)[0];
      const bool is_best = decision.arm() == (side ? "A" : "B");
      double value = is_click ? 1 : 2.5 + i % 4;
      if (is_score && !is_best) value -= 2;
      if (i == 3) value = experiment.reward().min();
      if (i < 3) {
        KeepId(decision.decision_id(), value, i);
      } else if (i == 3 || is_score || Uniform(random_) < (is_best ? 0.7 : 0.1)) {
        rewards.emplace_back().set_decision_id(decision.decision_id());
        rewards.back().set_reward(value);
      } else if (experiment.reward().confirm_impressions() && i % 8 < 2) {
        Must(engine_->Impression(decision.decision_id()));
      }
    }
    if (name == "revenue") engine_->now += 700;
    RewardTogether(rewards);
  }

  // Leaves the id rewarded, shown or untouched, as `which` is 0, 1 or 2.
  void KeepId(const std::string& id, double value, int which) {
    if (which == 0) Must(engine_->Reward(id, value));
    if (which == 1) Must(engine_->Impression(id));
    if (which != 0) AddFeedback(id).set_is_impression(true);
    AddFeedback(id).set_reward(value);
  }

  fixture::Feedback& AddFeedback(const std::string& id) {
    fixture::Feedback& feedback = *fixture_.add_feedback();
    feedback.set_decision_id(id);
    return feedback;
  }

  void RewardTogether(const std::vector<v1::RecordRewardRequest>& rewards) {
    std::vector<const v1::RecordRewardRequest*> requests;
    requests.reserve(rewards.size());
    for (const v1::RecordRewardRequest& reward : rewards) requests.push_back(&reward);
    const auto done = std::make_shared<std::promise<void>>();
    Must(engine_->allocator.Record(requests, [done](auto&) { done->set_value(); }));
    done->get_future().wait();
  }

  // These clicks change a verdict only if what their ids carry is read correctly: the evidence
  // rule's probabilities in one experiment, and the context in the other.
  void LeaveDecisiveClicksPending() {
    engine_->Create("{name: nearly-proved, arms: [A, B], stopping: evidence}");
    engine_->Create(
        "{name: turning, arms: [A, B], features: [{name: placement, categories: [top, side]}], "
        "policy: {epsilon_greedy: {constant: 1}}}");
    for (const auto& request : {RequestFor("nearly-proved"), RequestFor("turning", "top"),
                                RequestFor("turning", "side")}) {
      const bool side =
          !request.context().empty() && request.context().at("placement").string_value() == "side";
      for (const v1::ChooseArmResponse& decision : engine_->ChooseMany(70, request)) {
        if (decision.arm() == (side ? "B" : "A")) AddFeedback(decision.decision_id()).set_reward(1);
      }
    }
  }

  void Save(const fs::path& folder) {
    const std::string name = database_ == Database::kSqlite ? "sqlite" : "postgres";
    fs::create_directories(folder);
    if (database_ == Database::kSqlite) {
      // The database is still open, so this is the folder that a crash would leave.
      fs::create_directory(folder / name);
      for (const char* file : {"banditd.db", "banditd.db-wal"})
        fs::copy_file(fs::path(store_.place()) / file, folder / name / file);
    } else {
      MustRun({PostgresServer::Program("pg_dump"), "--format=custom", "--table=banditd_*", "--file",
               folder / "postgres.dump", store_.place()});
    }
    RecordAnswers();
    google::protobuf::util::JsonPrintOptions options;
    options.add_whitespace = true;
    std::string json;
    if (!google::protobuf::util::MessageToJsonString(fixture_, &json, options).ok()) std::abort();
    std::ofstream(folder / (name + ".json")) << json;
  }

  void RecordAnswers() {
    engine_.emplace(store_, engine_->now.load());
    fixture_.set_time(engine_->now);
    *fixture_.mutable_before() = ReadContents(*engine_);
    for (fixture::Feedback& feedback : *fixture_.mutable_feedback())
      feedback.set_outcome(Send(*engine_, feedback).value_or(v1::OUTCOME_UNSPECIFIED));
    if (!Eventually([&] { return engine_->Report("nearly-proved").winner_final(); }))
      throw std::runtime_error("the pending clicks proved no winner");
    *fixture_.mutable_after() = ReadContents(*engine_);
  }

  const Database database_;
  const TestStore store_;
  std::optional<TestEngine> engine_;
  Random random_{1};
  fixture::Fixture fixture_;
};

}  // namespace
}  // namespace banditd

int main(int argc, char** argv) try {
  if (argc != 2) throw std::runtime_error("usage: write_fixture FOLDER");
  for (const auto database : {banditd::Database::kSqlite, banditd::Database::kPostgres})
    banditd::FixtureWriter(database).Write(argv[1]);
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << "\n";
  return 1;
}
