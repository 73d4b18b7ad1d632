#include "server/engine/commit/feedback.h"

#include <algorithm>
#include <bit>

#include "absl/container/flat_hash_set.h"
#include "absl/container/node_hash_map.h"
#include "server/base/invalid.h"
#include "server/base/status_macros.h"
#include "server/base/text.h"
#include "server/engine/ids/counting.h"

namespace banditd {
namespace {

// A decision's two dedup bits.
constexpr uint32_t kShown = 1;
constexpr uint32_t kRewarded = 2;

// A bitmap whose every decision has a value takes about half a megabyte, and a commit's events may
// be scattered over thousands. These two keep a commit within about half a gigabyte.
constexpr size_t kMaxLedgerBytes = size_t{256} << 20;
constexpr size_t kBitmapsPerRead = 512;

// Deadlines are rounded up to about a second, or a 64th of the window, so that many decisions share
// a bitmap even where traffic is light. This is part of the store format.
Store::BitmapKey KeyOf(const Decision& decision, Millis window) {
  const auto width =
      static_cast<Millis>(std::bit_floor<uint64_t>(std::max<Millis>(1024, window / 64)));
  return {
      ((decision.time + window) | (width - 1)) + 1 + decision.retract_for() - kDefaultRetractFor,
      static_cast<int64_t>(decision.process),
      static_cast<int64_t>(decision.counter / kDecisionsPerBitmap)};
}

absl::Status DamagedBitmap() {
  return absl::DataLossError("the store's record of whether this decision has counted is damaged");
}

// An experiment that has events in this transaction.
struct Target {
  ExperimentPtr experiment;
  DefinitionPtr definition;
};

constexpr size_t kNoBitmap = SIZE_MAX;

// An event that is valid and in time.
struct AdmittedEvent {
  FeedbackEvent* event;
  const Target* target;
  int metric = kReward;
  double value = 0;
  // The indexes, among the transaction's bitmaps, of those that have its ledger and its shown bit.
  size_t ledger_bitmap = kNoBitmap;
  size_t shown_bitmap = kNoBitmap;
};

// One bitmap during a transaction.
struct OpenBitmap {
  static int OffsetOf(const Decision& decision) {
    return static_cast<int>(decision.counter % kDecisionsPerBitmap);
  }

  bool Has(const Decision& decision, uint32_t bit) const {
    const int word = OffsetOf(decision) / DedupWord::kDecisions;
    return ((committed->words.Get(word).bits | added.words.Get(word).bits) & Mask(decision, bit)) !=
           0;
  }

  void Set(const Decision& decision, uint32_t bit) {
    added.words[OffsetOf(decision) / DedupWord::kDecisions] += {Mask(decision, bit)};
  }

  static uint32_t Mask(const Decision& decision, uint32_t bit) {
    return bit << (OffsetOf(decision) % DedupWord::kDecisions * 2);
  }

  absl::string_view FindLedger(uint32_t key) const {
    const absl::string_view bytes = added.ledgers.Find(key);
    return bytes.empty() ? committed->ledgers.Find(key) : bytes;
  }

  // It is null if the row is damaged.
  const DedupBitmap* committed;
  // What this transaction has set.
  DedupBitmap added;
};

class FeedbackCounter {
 public:
  explicit FeedbackCounter(Transaction& transaction)
      : transaction_(transaction), now_(transaction.clock().Now()) {}

  absl::Status CountAll(std::span<FeedbackEvent* const> events) {
    admitted_.reserve(events.size());
    for (FeedbackEvent* event : events) {
      if (!event->is_valid()) continue;
      if (absl::Status status = Admit(*event); !status.ok()) event->result = std::move(status);
    }

    // With a time of 0, this flushes only what the memory limit requires.
    RETURN_IF_ERROR(transaction_.FlushBitmaps(0));
    RETURN_IF_ERROR(OpenBitmaps());

    for (const AdmittedEvent& entry : admitted_) entry.event->result = Count(entry);
    for (size_t i = 0; i < bitmaps_.size(); ++i) {
      const DedupBitmap& added = bitmaps_[i].added;
      if (!added.words.empty() || !added.ledgers.empty()) transaction_.SetBits(keys_[i], added);
    }
    return absl::OkStatus();
  }

  std::vector<ExperimentPtr> Experiments() const {
    std::vector<ExperimentPtr> experiments;
    for (const auto& [uid, target] : targets_) {
      if (target.experiment != nullptr) experiments.push_back(target.experiment);
    }
    return experiments;
  }

 private:
  using Kind = FeedbackEvent::Kind;

  // Loads the bitmaps of `keys_` in order, until they have taken too much memory.
  absl::Status OpenBitmaps() {
    bitmaps_.reserve(keys_.size());
    for (size_t bytes = 0; bitmaps_.size() < keys_.size() && bytes < kMaxLedgerBytes;) {
      const auto rest = std::span(keys_).subspan(bitmaps_.size());
      const auto keys = rest.first(std::min(rest.size(), kBitmapsPerRead));
      ASSIGN_OR_RETURN(const DedupCache* dedup, transaction_.LoadBitmaps(keys));
      for (const Store::BitmapKey& key : keys) {
        bitmaps_.push_back({dedup->Get(key)});
        if (const DedupBitmap* bitmap = bitmaps_.back().committed)
          bytes += bitmap->ledgers.memory();
      }
    }
    return absl::OkStatus();
  }

  // Checks an event against its experiment. One that passes goes into `admitted_`, unless it has
  // expired.
  absl::Status Admit(FeedbackEvent& event) {
    const Decision& decision = event.decision;
    Target& target = targets_[decision.uid];
    if (target.experiment == nullptr) {
      absl::StatusOr<ExperimentPtr> found = transaction_.registry().FindByUid(decision.uid);
      if (!found.ok()) return HideIfOutOfScope(found.status(), event);
      target.experiment = *std::move(found);
      target.definition = target.experiment->definition();
    }
    if (event.scope != nullptr && !event.scope->Has(target.definition->experiment().name()))
      return event.scope->Refusal();
    RETURN_IF_ERROR(FitToDefinition(*target.definition, event.decision));
    AdmittedEvent entry{&event, &target};
    RETURN_IF_ERROR(ReadOutcome(entry));

    // The clock may have been put right since the event was queued.
    event.received = std::min(event.received, now_);
    const Millis window = entry.metric == kReward
                              ? decision.window
                              : ToMillis(target.definition->rule(entry.metric).window());
    const size_t bitmap = FindBitmap(event, window);
    if (bitmap == kNoBitmap) {
      if (transaction_.clock().InDoubt())
        return absl::UnavailableError("this server's clock is in doubt; try again later");
      event.result = v1::EXPIRED;
      if (event.kind == Kind::kReward)
        ++transaction_.Delta(target.experiment).Of(entry.metric).expired_rewards;
      return absl::OkStatus();
    }
    if (event.kind != Kind::kImpression) entry.ledger_bitmap = bitmap;
    // A reward or a metric also says that the decision was shown, while an impression still could.
    if (event.kind != Kind::kRetraction && entry.metric == kReward) entry.shown_bitmap = bitmap;
    if (event.kind == Kind::kReward && entry.metric != kReward && decision.awaits_impression)
      entry.shown_bitmap = FindBitmap(event, decision.window);
    admitted_.push_back(entry);
    return absl::OkStatus();
  }

  // The error for an experiment that is set aside gives its name.
  absl::Status HideIfOutOfScope(absl::Status error, const FeedbackEvent& event) const {
    const std::optional<std::string> name = transaction_.registry().NameOf(event.decision.uid);
    return name && event.scope != nullptr && !event.scope->Has(*name) ? event.scope->Refusal()
                                                                      : std::move(error);
  }

  // Sets the entry's metric and value.
  static absl::Status ReadOutcome(AdmittedEvent& entry) {
    const FeedbackEvent& event = *entry.event;
    const Definition& definition = *entry.target->definition;
    ASSIGN_OR_RETURN(entry.metric, definition.FindMetric(event.metric));
    const v1::Reward& rule = definition.rule(entry.metric);
    if (!event.event_id.empty() && rule.kind() != v1::Reward::REVENUE) {
      return Invalid("event_id", "is only for REVENUE, and a decision has one ",
                     v1::Reward::Kind_Name(rule.kind()), "; leave it out");
    }
    if (event.kind == Kind::kReward) {
      ASSIGN_OR_RETURN(entry.value, RewardValue(rule, event.reward));
    }
    // After a restore, a new metric may have the number of one that the backup lacks.
    if (entry.metric == kReward ||
        (entry.metric <= event.decision.terms().metrics &&
         event.decision.time + kMaxClockSkew >=
             definition.record().known_metrics(entry.metric - 1).added()))
      return absl::OkStatus();
    return absl::FailedPreconditionError(absl::StrCat(
        "metric: ", Quote(event.metric), " was added after this decision, and does not cover it"));
  }

  // Returns the index of the event's bitmap for a window, or kNoBitmap if it is too late.
  size_t FindBitmap(const FeedbackEvent& event, Millis window) {
    const Decision& decision = event.decision;
    const Store::BitmapKey key = KeyOf(decision, window);
    const bool is_retraction = event.kind == Kind::kRetraction;
    if (event.received > decision.time + window + (is_retraction ? decision.retract_for() : 0) ||
        key.closes + kDefaultRetractFor < transaction_.head().closed_before ||
        (!is_retraction && MayHaveLostBitmap(decision)))
      return kNoBitmap;
    const auto [indexed, inserted] = key_indexes_.try_emplace(key, keys_.size());
    if (inserted) keys_.push_back(key);
    return indexed->second;
  }

  // 0.1.0 purged a bitmap as soon as its windows had closed.
  bool MayHaveLostBitmap(const Decision& decision) const {
    return decision.from_version_1 &&
           KeyOf(decision, decision.window).closes < transaction_.head().closed_before;
  }

  absl::StatusOr<v1::Outcome> Count(const AdmittedEvent& entry) {
    for (const size_t bitmap : {entry.ledger_bitmap, entry.shown_bitmap}) {
      if (bitmap == kNoBitmap) continue;
      if (bitmap >= bitmaps_.size())
        return absl::ResourceExhaustedError(
            "one commit cannot read so much of the store; try again");
      if (bitmaps_[bitmap].committed == nullptr) return DamagedBitmap();
    }
    if (entry.event->kind == Kind::kImpression)
      return CountShown(entry) ? v1::APPLIED : v1::DUPLICATE;
    ASSIGN_OR_RETURN(const bool changed, UpdateLedger(entry));
    // Even a reward that a retraction has blocked was shown, so their order does not matter.
    if (entry.shown_bitmap != kNoBitmap) CountShown(entry);
    return changed ? v1::APPLIED : v1::DUPLICATE;
  }

  // Returns whether the decision was not known to have been shown.
  bool CountShown(const AdmittedEvent& entry) {
    const Decision& decision = entry.event->decision;
    OpenBitmap& bitmap = bitmaps_[entry.shown_bitmap];
    if (bitmap.Has(decision, kShown)) return false;
    bitmap.Set(decision, kShown);
    if (decision.awaits_impression)
      CountImpression(*entry.target->definition, decision, DeltaFor(entry));
    return true;
  }

  // Returns whether the event changed its ledger.
  absl::StatusOr<bool> UpdateLedger(const AdmittedEvent& entry) {
    const FeedbackEvent& event = *entry.event;
    const Decision& decision = event.decision;
    const Definition& definition = *entry.target->definition;
    OpenBitmap& bitmap = bitmaps_[entry.ledger_bitmap];
    const uint32_t key = LedgerPage::KeyOf(OpenBitmap::OffsetOf(decision), entry.metric);

    // The reward's bit is set with its ledger, so a first reward needs no search.
    std::optional<Ledger> ledger(std::in_place);
    if (entry.metric != kReward || bitmap.Has(decision, kRewarded) || MayHaveLostBitmap(decision)) {
      if (const absl::string_view bytes = bitmap.FindLedger(key); !bytes.empty()) {
        ledger = Ledger::Decode(bytes);
      } else if (entry.metric == kReward) {
        ledger = Ledger::AfterUnknownReward();
      }
    }
    if (!ledger) return DamagedBitmap();

    const Tally before = ledger->Sum();
    const uint64_t hash = HashEventId(event.event_id);
    ASSIGN_OR_RETURN(
        const bool changed,
        event.kind == Kind::kRetraction
            ? ledger->Retract(hash)
            : ledger->Record(hash, entry.value, DelayBucket(event.received - decision.time),
                             definition.rule(entry.metric)));
    if (!changed) return false;
    bitmap.added.ledgers.Put(key, *ledger);
    if (entry.metric == kReward) bitmap.Set(decision, kRewarded);
    CountChange(definition, decision, entry.metric, before, ledger->Sum(), event.received,
                DeltaFor(entry));
    return true;
  }

  Statistics& DeltaFor(const AdmittedEvent& entry) {
    Statistics& delta = transaction_.Delta(entry.target->experiment);
    entry.target->experiment->statistics().AlignToCommittedPeriod(entry.event->decision.time,
                                                                  delta);
    return delta;
  }

  Transaction& transaction_;
  const Millis now_;
  absl::node_hash_map<uint64_t, Target> targets_;
  std::vector<AdmittedEvent> admitted_;
  std::vector<Store::BitmapKey> keys_;
  std::vector<OpenBitmap> bitmaps_;
  absl::flat_hash_map<Store::BitmapKey, size_t> key_indexes_;
};

}  // namespace

absl::flat_hash_set<uint64_t> ExperimentsOf(std::span<const FeedbackEvent> events) {
  absl::flat_hash_set<uint64_t> uids;
  for (const FeedbackEvent& event : events) {
    if (event.is_valid()) uids.insert(event.decision.uid);
  }
  return uids;
}

void WakeExperiments(Registry& registry, std::span<const FeedbackEvent> events) {
  for (const uint64_t uid : ExperimentsOf(events)) registry.FindByUid(uid).IgnoreError();
}

absl::StatusOr<std::vector<ExperimentPtr>> CountFeedback(Transaction& transaction,
                                                         std::span<FeedbackEvent* const> events) {
  // DUPLICATE is a promise too, and rests on records that may not be durable yet.
  transaction.RequireRecord();
  FeedbackCounter counter(transaction);
  RETURN_IF_ERROR(counter.CountAll(events));
  return counter.Experiments();
}

absl::StatusOr<bool> PurgeBitmaps(Transaction& transaction, Millis horizon) {
  ASSIGN_OR_RETURN(const Millis closed,
                   transaction.store().PurgeBitmaps(horizon - kMaxClockSkew - kDefaultRetractFor));
  if (closed == 0) return false;
  Store::Head head = transaction.head();
  head.closed_before = std::max(head.closed_before, closed + kDefaultRetractFor + 1);
  RETURN_IF_ERROR(transaction.SetHead(std::move(head)));
  return true;
}

}  // namespace banditd
