#include "tests/bench/speed/campaign_visitors.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "tests/bench/speed/figures.h"
#include "tests/support/raw_http.h"

namespace banditd::bench {

// One thread's visitors.
class CampaignVisitors::Browser {
 public:
  Browser(CampaignVisitors& shared, int seed) : shared_(shared), random_(seed) {}

  void Run(const std::stop_token& stop) {
    while (!stop.stop_requested() || !due_.empty()) {
      if (!stop.stop_requested()) ViewPages();
      SendDue(&v1::Allocator::Stub::BatchRecordReward, /*retractions=*/false);
      SendDue(&v1::Allocator::Stub::BatchRetractReward, /*retractions=*/true);
      std::this_thread::sleep_for(std::chrono::milliseconds(20));
    }
  }

 private:
  static constexpr int kSlots = 3;
  static constexpr int kVisitors = 32;

  struct Visitor {
    std::string cookie;
    std::array<int, kArms> views{};
  };

  struct Feedback {
    // A tracked click is sent again as a reward, which shows whether the redirect counted it.
    enum Kind { kClick, kTrackedClick, kSale, kRefund, kRetraction };
    Kind kind;
    std::string id;
    int arm;
    double value = 1;
    // Whether an earlier try may have counted, and whether one is known to have.
    bool tried = false;
    bool counted = false;
  };

  // Call it with the shared lock held.
  void Note(const std::string& what) { ++shared_.tally_.counts[what]; }

  void Schedule(Feedback feedback) {
    const auto delay = std::chrono::milliseconds(500 + UniformIndex(random_, 2500));
    due_.emplace(Steady::now() + delay, std::move(feedback));
  }

  void ViewPages() {
    v1::BatchChooseArmRequest pages;
    for (Visitor& visitor : visitors_) {
      if (Uniform(random_) < 0.1) visitor = {};
      v1::ChooseArmRequest& page = *pages.add_requests();
      page.set_experiment("e");
      page.set_slots(kSlots);
      page.set_visitor(visitor.cookie);
    }
    const auto answers =
        shared_.AnyReplica(random_)->client.Call(&v1::Allocator::Stub::BatchChooseArm, pages);
    std::vector<Feedback> clicks;
    {
      const std::lock_guard lock(shared_.mutex_);
      if (!answers.ok()) {
        shared_.tally_.unanswered += int64_t{kSlots} * kVisitors;
        return Note("failed calls for pages");
      }
      for (int i = 0; i < kVisitors; ++i) View(answers->responses(i), visitors_[i], clicks);
    }
    for (Feedback& click : clicks) {
      // A link whose answer never came may have counted too.
      click.tried = Uniform(random_) < 0.2;
      if (click.tried && FollowLink(click.id)) click.kind = Feedback::kTrackedClick;
      Schedule(std::move(click));
    }
  }

  void View(const v1::ChooseArmResponse& page, Visitor& visitor, std::vector<Feedback>& clicks) {
    if (page.has_error()) return Note("pages refused: " + page.error().message());
    visitor.cookie = page.visitor();
    for (const v1::ChooseArmResponse& slot : page.slots()) {
      const int arm = Number(slot.arm());
      ++shared_.tally_.arms[arm].selections;
      if (shared_.crashing_) ++shared_.tally_.at_risk;
      Note(slot.reason() == v1::ChooseArmResponse::HOLDOUT ? "slots held out"
                                                           : "slots by the policy");
      if (++visitor.views[arm] > kCap && arm >= kFirstCappedArm) Note("WRONG: views past a cap");
      if (Uniform(random_) < 0.02 + 0.003 * arm)
        clicks.push_back({Feedback::kClick, slot.decision_id(), arm});
    }
  }

  bool FollowLink(const std::string& id) try {
    return RawConnection(shared_.AnyReplica(random_)->track_port)
               .Ask(GetRequest("/c/" + id))
               .status == 302;
  } catch (const std::runtime_error&) {
    return false;  // That replica has been killed.
  }

  static void Fill(const Feedback& /*feedback*/, v1::RetractRewardRequest& /*request*/) {}
  static void Fill(const Feedback& feedback, v1::RecordRewardRequest& request) {
    if (feedback.kind != Feedback::kSale && feedback.kind != Feedback::kRefund) return;
    request.set_metric("sale");
    request.set_event_id(feedback.kind == Feedback::kSale ? "order" : "refund");
    request.set_reward(feedback.value);
  }

  template <typename Request, typename Response>
  void SendDue(grpc::Status (v1::Allocator::Stub::*method)(grpc::ClientContext*, const Request&,
                                                           Response*),
               bool retractions) {
    std::vector<Feedback> sent;
    Request batch;
    const auto now = Steady::now();
    for (auto next = due_.begin();
         next != due_.end() && next->first <= now && sent.size() < 4000;) {
      const auto entry = next++;
      if ((entry->second.kind == Feedback::kRetraction) != retractions) continue;
      const Feedback& feedback = sent.emplace_back(std::move(due_.extract(entry).mapped()));
      auto& request = *batch.add_requests();
      request.set_decision_id(feedback.id);
      Fill(feedback, request);
    }
    if (sent.empty()) return;
    const auto answers = shared_.AnyReplica(random_)->client.Call(method, batch);
    const std::lock_guard lock(shared_.mutex_);
    for (int i = 0; i < std::ssize(sent); ++i) {
      const int code = answers.ok() ? answers->responses(i).error().code() : grpc::UNAVAILABLE;
      if (code == grpc::UNAVAILABLE) {
        Note("feedback retried");
        sent[i].tried = true;
        due_.emplace(now + std::chrono::milliseconds(200), std::move(sent[i]));
      } else if (code != grpc::OK) {
        Note("WRONG: " + answers->responses(i).error().message());
      } else {
        Acknowledge(std::move(sent[i]), answers->responses(i).outcome());
      }
    }
  }

  void Acknowledge(Feedback feedback, v1::Outcome outcome) {
    constexpr std::array kNames{"clicks", "tracked clicks, sent again", "sales", "refunds",
                                "retractions"};
    const bool is_tracked = feedback.kind == Feedback::kTrackedClick;
    const bool is_right =
        outcome == v1::APPLIED ? !feedback.counted : outcome == v1::DUPLICATE && feedback.tried;
    Note(absl::StrCat(
        is_right ? "" : "WRONG: ", feedback.counted ? "repeats" : kNames[feedback.kind], ", ",
        v1::Outcome_Name(outcome)));
    if (feedback.counted || outcome == v1::EXPIRED) return;
    ArmTally& arm = shared_.tally_.arms[feedback.arm];
    const double draw = Uniform(random_);
    if (feedback.kind == Feedback::kRetraction) {
      --arm.clicks;
    } else if (feedback.kind == Feedback::kClick || is_tracked) {
      ++arm.clicks;
      if (draw < 0.2) Schedule({Feedback::kSale, feedback.id, feedback.arm, std::ceil(draw * 500)});
      if (draw > 0.9) Schedule({Feedback::kRetraction, feedback.id, feedback.arm});
    } else {
      ++arm.sale_events;
      arm.sales += feedback.value;
      if (feedback.kind == Feedback::kSale && draw < 0.3)
        Schedule({Feedback::kRefund, feedback.id, feedback.arm, -feedback.value});
    }
    feedback.tried = feedback.counted = true;
    if (Uniform(random_) < 0.1) Schedule(std::move(feedback));
  }

  CampaignVisitors& shared_;
  Random random_;
  std::array<Visitor, kVisitors> visitors_;
  std::multimap<Steady::time_point, Feedback> due_;
};

void CampaignVisitors::SetReplica(int index, const std::string& address, int track_port) {
  const std::shared_ptr<const Replica> replica(
      new Replica{PlainClient({address}, std::chrono::seconds(2)), track_port});
  const std::lock_guard lock(mutex_);
  replicas_[index] = replica;
}

std::shared_ptr<const CampaignVisitors::Replica> CampaignVisitors::AnyReplica(Random& random) {
  const std::lock_guard lock(mutex_);
  return replicas_[UniformIndex(random, replicas_.size())];
}

void CampaignVisitors::Start() {
  for (int seed = 1; seed <= 4; ++seed)
    threads_.emplace_back(
        [this, seed](const std::stop_token& stop) { Browser(*this, seed).Run(stop); });
}

void CampaignVisitors::AllowLossDuring(const std::function<void()>& crash) {
  const auto set_crashing = [&](bool crashing) {
    const std::lock_guard lock(mutex_);
    crashing_ = crashing;
  };
  set_crashing(true);
  crash();
  set_crashing(false);
}

CampaignVisitors::Tally CampaignVisitors::Finish() {
  for (std::jthread& thread : threads_) thread.request_stop();
  threads_.clear();
  return tally_;
}

}  // namespace banditd::bench
