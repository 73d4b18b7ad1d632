#include "server/engine/claims.h"

#include <algorithm>

#include "server/engine/status_macros.h"

namespace banditd {
namespace {

using Marks = Store::Marks;

constexpr int kShown = 1;
constexpr int kRewarded = 2;

// Marks outlive their windows by this, so that a replica whose clock is fast closes none early.
constexpr Millis kClockAllowance = 15 * kSecond;

Marks::Key KeyOf(const Decision& decision) {
  return {(decision.deadline() | 1023) + 1, static_cast<int64_t>(decision.process),
          static_cast<int64_t>(decision.counter / Marks::kDecisions)};
}

// An experiment that has claims in this transaction.
struct Target {
  ExperimentPtr experiment;
  DefinitionPtr definition;
};

// A claim that is in order, and in time.
struct Admitted {
  Marks::Key key;
  Claim* claim;
  const Target* target;
  double value;
};

class Settler {
 public:
  explicit Settler(Transaction& transaction) : transaction_(transaction) {}

  absl::Status Settle(std::span<Claim* const> claims) {
    for (Claim* claim : claims) {
      if (!claim->result.ok()) continue;
      if (absl::Status status = Admit(*claim); !status.ok()) claim->result = std::move(status);
    }
    std::ranges::stable_sort(admitted_, {}, &Admitted::key);
    std::vector<Marks> marks;
    for (const Admitted& entry : admitted_) {
      if (marks.empty() || marks.back().key != entry.key) marks.push_back({entry.key});
    }
    RETURN_IF_ERROR(transaction_.store().ReadMarks(marks));

    std::vector<Marks> changed;
    auto entry = admitted_.begin();
    for (Marks& run : marks) {
      const auto before = run.bits;
      for (; entry != admitted_.end() && entry->key == run.key; ++entry) {
        entry->claim->result = Count(*entry, run);
      }
      if (run.bits != before) changed.push_back(run);
    }
    return transaction_.store().WriteMarks(changed);
  }

 private:
  absl::Status Admit(Claim& claim) {
    const Decision& decision = claim.decision;
    Target& target = targets_[decision.uid];
    if (target.experiment == nullptr) {
      ASSIGN_OR_RETURN(target.experiment, transaction_.registry().FindByUid(decision.uid));
      target.definition = target.experiment->definition();
    }
    if (decision.arm >= target.definition->arms()) {
      return absl::NotFoundError("the decision's arm is newer than the store");
    }
    const bool is_reward = claim.kind == Claim::Kind::kReward;
    double value = 0;
    if (is_reward) {
      ASSIGN_OR_RETURN(value, RewardValue(target.definition->experiment().reward(), claim.reward));
    }
    const Marks::Key key = KeyOf(decision);
    if (claim.received > decision.deadline() || key.closes < transaction_.head().closed_before) {
      claim.result = v1::EXPIRED;
      if (is_reward) ++transaction_.Delta(target.experiment).expired_rewards;
    } else {
      admitted_.push_back({key, &claim, &target, value});
    }
    return absl::OkStatus();
  }

  v1::Outcome Count(const Admitted& entry, Marks& run) {
    const Claim& claim = *entry.claim;
    const uint64_t place = claim.decision.counter % Marks::kDecisions;
    uint8_t& byte = run.bits[place / 4];
    const auto shift = static_cast<int>(place % 4 * 2);
    // A reward also says that the decision was shown.
    const int wanted = claim.kind == Claim::Kind::kReward ? kShown | kRewarded : kShown;
    const int fresh = wanted & ~(byte >> shift);
    if (fresh == 0) return v1::DUPLICATE;
    byte |= fresh << shift;

    Statistics& delta = transaction_.Delta(entry.target->experiment);
    if ((fresh & kShown) != 0) CountImpression(*entry.target->definition, claim.decision, delta);
    if ((fresh & kRewarded) != 0) {
      CountReward(*entry.target->definition, claim.decision, entry.value, claim.received, delta);
    }
    return v1::APPLIED;
  }

  Transaction& transaction_;
  absl::node_hash_map<uint64_t, Target> targets_;
  std::vector<Admitted> admitted_;
};

}  // namespace

absl::Status SettleClaims(Transaction& transaction, std::span<Claim* const> claims) {
  return Settler(transaction).Settle(claims);
}

absl::StatusOr<bool> PurgeMarks(Transaction& transaction) {
  ASSIGN_OR_RETURN(const Millis closed,
                   transaction.store().PurgeMarks(transaction.now() - kClockAllowance));
  if (closed == 0) return false;
  Store::Head head = transaction.head();
  head.closed_before = std::max(head.closed_before, closed + 1);
  RETURN_IF_ERROR(transaction.SetHead(std::move(head)));
  return true;
}

}  // namespace banditd
