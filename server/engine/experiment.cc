#include "server/engine/experiment.h"

#include <sched.h>

#include <algorithm>

#include "server/engine/query_builder.h"
#include "server/engine/stopping.h"

namespace banditd {
namespace {

// Periods begin narrow enough to resolve the experiment's age, yet hold a few dozen decisions.
Millis Grain(Millis age, int64_t n) {
  return std::max({Millis{1}, age / 2048, std::min<Millis>(128, 32 * age / (n + 1))});
}

}  // namespace

Experiment::Experiment(DefinitionPtr definition, Statistics statistics, int shards)
    : shards_(shards),
      n_(statistics.running_decisions),
      definition_(std::move(definition)),
      committed_(std::move(statistics)) {
  const Lock lock(mutex_);
  NoteStatistics();
  Publish();
}

size_t Experiment::Decide(const Batch& batch, Sink sink) {
  Shard& shard = shards_[static_cast<size_t>(sched_getcpu()) % shards_.size()];
  const Lock lock(shard.mutex);
  const Snapshot& snapshot = *shard.snapshot;
  const Definition& definition = snapshot.definition();
  const v1::Experiment& experiment = definition.experiment();
  const auto requests = batch.requests.first(
      std::min({batch.requests.size(), batch.arm_bytes / (definition.largest_arm_bytes() + 1),
                batch.work / (definition.active().size() + 1)}));

  if (shard.counter == nullptr) shard.counter = std::make_unique<DecisionCounter>();
  DecisionCounter& counter = *shard.counter;
  const Millis age = batch.now - std::min(batch.now, started_.load(std::memory_order_relaxed));
  counter.SetTime(batch.now, Grain(age, n_.load(std::memory_order_relaxed)), definition.arms());
  if (!HasUncommitted()) has_uncommitted_ = true;

  thread_local QueryBuilder builder;

  Decision decision{.uid = definition.uid(),
                    .awaits_impression = experiment.reward().confirm_impressions(),
                    .time = batch.now,
                    .window = definition.window()};
  for (auto next = requests.begin(); next != requests.end();) {
    // A run of plain requests shares one query and one step of n.
    const auto run = next++;
    while (next != requests.end() && QueryBuilder::IsPlain(**run) &&
           QueryBuilder::IsPlain(**next)) {
      ++next;
    }
    const absl::StatusOr<Query> built = builder.Build(snapshot, **run, counter.notes());
    if (!built.ok() || built->arms.empty()) {
      const Answer nothing{.refusal = built.ok() ? nullptr : &built.status()};
      for (auto left = next - run; left > 0; --left) sink(definition, nothing, decision);
      continue;
    }
    Query query = *built;
    const auto [first, end] = Advance(experiment, next - run, batch.now);
    for (query.n = first; query.n < first + (next - run); ++query.n) {
      const bool overtaken = experiment.state() == v1::Experiment::RUNNING && query.n >= end;
      decision.phase = overtaken ? v1::Experiment::STOPPED : experiment.state();
      decision.note.clear();
      Answer answer = snapshot.Choose(query, decision.phase, batch.random, decision.note);
      answer.eligible = query.arms;
      decision.arm = answer.arm;
      if (!query.context.empty()) {
        decision.SetContext(query.context);
        if (!decision.awaits_impression)
          CountContext(definition, decision, query.context, counter.notes());
      }
      counter.Count(answer.arm, decision.running(), !decision.awaits_impression);
      sink(definition, answer, decision);
    }
  }

  return requests.size();
}

std::pair<int64_t, int64_t> Experiment::Advance(const v1::Experiment& experiment, int64_t count,
                                                Millis now) {
  if (experiment.state() != v1::Experiment::RUNNING) return {0, 0};
  NoteStart(now);
  const int64_t stop = experiment.stop_after_decisions();
  if (stop == 0 || !progress(now).MayStop(experiment.stopping())) {
    const int64_t first = n_.fetch_add(count, std::memory_order_relaxed);
    return {first, first + count};
  }
  int64_t first = n_.load(std::memory_order_relaxed);
  while (first < stop && !n_.compare_exchange_weak(first, std::min(first + count, stop))) {
  }
  return {first, std::min(first + count, stop)};
}

void Experiment::NoteStart(Millis time) {
  Millis known = started_.load(std::memory_order_relaxed);
  while (time < known && !started_.compare_exchange_weak(known, time)) {
  }
}

DefinitionPtr Experiment::definition() const {
  const Lock lock(mutex_);
  return definition_;
}

Progress Experiment::progress(Millis now) const {
  const Millis started = started_.load(std::memory_order_relaxed);
  return {now, n_.load(std::memory_order_relaxed),
          started == kNotStarted ? std::nullopt : std::optional(started)};
}

Experiment::View Experiment::Observe(Millis now) const {
  const Lock lock(mutex_);
  View view{definition_, committed_};
  view.statistics += drained_;
  for (Shard& shard : shards_) {
    const Lock shard_lock(shard.mutex);
    if (shard.counter != nullptr) shard.counter->AddTo(view.statistics);
  }
  if (auto next = banditd::Settle(*definition_, view.statistics, progress(now), proven_winner_)) {
    view.definition = std::move(next);
  }
  return view;
}

Statistics Experiment::committed() const {
  const Lock lock(mutex_);
  return committed_;
}

bool Experiment::IsIdleSince(Millis time) const {
  const Lock lock(mutex_);
  const auto is_empty = [](Shard& shard) {
    const Lock shard_lock(shard.mutex);
    return shard.counter == nullptr || shard.counter->empty();
  };
  return committed_.as_of < time && drained_.as_of == 0 && std::ranges::all_of(shards_, is_empty);
}

Statistics Experiment::Drain() {
  const Lock lock(mutex_);
  for (Shard& shard : shards_) {
    const Lock shard_lock(shard.mutex);
    if (shard.counter == nullptr || shard.counter->empty()) continue;
    if (drained_.as_of == 0) {
      drained_ = shard.counter->Take();
    } else {
      drained_ += shard.counter->Take();
    }
  }
  drained_.history.Fold();
  return drained_;
}

void Experiment::Add(const Statistics& delta) {
  committed_ += delta;
  committed_.history.Fold();
  rewarded_ |= delta.learned.Total().rewards > 0;
  NoteStatistics();
}

void Experiment::CommitInMemory(const Statistics& news) {
  const Lock lock(mutex_);
  for (Shard& shard : shards_) {
    const Lock shard_lock(shard.mutex);
    if (shard.counter != nullptr) committed_ += shard.counter->Take();
  }
  Add(news);
  committed_.hours = {};
}

void Experiment::Apply(const Statistics& delta, bool own) {
  const Lock lock(mutex_);
  Add(delta);
  if (!own) {
    n_ += delta.running_decisions;
    return;
  }
  ForgetDrained();
}

void Experiment::ForgetDrained() {
  drained_ = {};
  has_uncommitted_ = false;
  for (Shard& shard : shards_) {
    const Lock shard_lock(shard.mutex);
    if (shard.counter != nullptr && !shard.counter->empty()) has_uncommitted_ = true;
  }
}

void Experiment::ForgetHours() {
  const Lock lock(mutex_);
  committed_.hours = {};
}

void Experiment::Restore(Statistics statistics, bool forget_drained) {
  const Lock lock(mutex_);
  const int64_t forgotten = forget_drained ? drained_.running_decisions : 0;
  if (forget_drained) ForgetDrained();
  n_ += statistics.running_decisions - committed_.running_decisions - forgotten;
  committed_ = std::move(statistics);
  NoteStatistics();
}

void Experiment::NoteStatistics() {
  changed_ = true;
  if (!committed_.history.periods().empty()) NoteStart(committed_.history.periods().front().first);
}

void Experiment::Redefine(DefinitionPtr definition) {
  const Lock lock(mutex_);
  definition_ = std::move(definition);
  n_at_definition_ = committed_.running_decisions;
  Publish();
}

DefinitionPtr Experiment::Settle(Millis now) const {
  const Lock lock(mutex_);
  return banditd::Settle(*definition_, committed_, progress(now), proven_winner_);
}

DefinitionPtr Experiment::Settled(Millis now) const {
  DefinitionPtr next = Settle(now);
  return next != nullptr ? next : definition();
}

void Experiment::Replan() {
  const Lock lock(mutex_);
  if (changed_) Publish();
}

void Experiment::ReplanIfDue() {
  const Lock lock(mutex_);
  // Growth is measured from the last edit, because a new arm starts learning from nothing.
  const int64_t grown = committed_.running_decisions - n_at_plan_;
  const int64_t size = committed_.running_decisions - n_at_definition_;
  bool due = grown * (rewarded_ ? 100 : 20) > size;
  if (definition_->contextual()) {
    due = grown * 50 > size;  // These plans cost far more.
  } else if (definition_->experiment().policy().has_epsilon_greedy()) {
    due = rewarded_ || grown * 200 > size;
  }
  if (changed_ && due) Publish();
}

void Experiment::Publish() {
  proven_winner_ = ProvenWinner(*definition_, committed_);
  snapshot_ = std::make_shared<const Snapshot>(definition_, committed_, snapshot_.get());
  n_at_plan_ = committed_.running_decisions;
  changed_ = rewarded_ = false;
  for (Shard& shard : shards_) {
    std::shared_ptr<const Snapshot> old = snapshot_;  // Freed outside the lock.
    const Lock lock(shard.mutex);
    shard.snapshot.swap(old);
  }
}

}  // namespace banditd
