#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "server/policy/plan.h"

namespace banditd {

// Who chose a decision's arm.
enum class Group : uint8_t {
  kPolicy,
  // The holdout did, by its own arm or an equal split.
  kHoldout,
  // The request was held out, and named the arm.
  kBaseline,
  // The visitor had it before.
  kReturning,
};

// What was in force at a decision, where that is not as in an experiment with no holdout, no
// metrics and the default `retract_for`.
struct [[gnu::packed]] Terms {
  // The bits of a double: the chance that the request was held out.
  uint64_t holdout_share;
  uint32_t retract_for_seconds;
  // It is covered by the metrics with numbers up to this.
  uint8_t metrics;
  Group group;

  bool operator==(const Terms&) const = default;
};

// What a reward's spend is worked out from, for a request that had bids or budgets.
struct [[gnu::packed]] Billing {
  // The bits of a double.
  uint64_t bid;
  uint32_t day;
  // It is 1 if the arm had a budget, and so the decision is in DeliverySums::recent.
  uint8_t is_budgeted;

  bool operator==(const Billing&) const = default;
};

// The optional parts of a decision id. Any of them can be present together, and an empty one takes
// no room. Each is encoded as one byte of type, two of length, and its values in little-endian
// order.
//
// To add a section, add a member here and a line to ForEach().
struct IdSections {
  // The dimensions of the request's context, in an experiment with features.
  std::vector<uint16_t> context;
  // The distribution that the arm was drawn from, under the evidence rule.
  ArmWeights weights;
  // These are DrawRecord::shown_ratios, Trial::rivals and Trial::peers.
  std::vector<uint16_t> shown_ratios;
  ArmShares rivals;
  ArmShares peers;
  // Each of these has one element at most.
  std::vector<Terms> terms;
  std::vector<Billing> billing;

  // The body of a version 1 id, which is `context` or `weights` but does not say which.
  std::string untyped;

  // Moves `untyped` into the section that a version 1 id has in this kind of experiment.
  void ResolveUntyped(bool contextual);

  size_t EncodedSize() const {
    size_t size = 0;
    ForEach(*this, [&](uint8_t /*type*/, const auto& values) {
      if (!values.empty()) size += kHeaderBytes + std::span(values).size_bytes();
    });
    return size;
  }
  // `bytes` has room for EncodedSize().
  void Encode(uint8_t* bytes) const;
  // Returns false if the bytes hold anything that this build's Encode() could not have written.
  bool Decode(std::span<const uint8_t> bytes);

  // Empties the sections, and keeps their memory for the next decision.
  void clear() {
    ForEach(*this, [](uint8_t /*type*/, auto& values) { values.clear(); });
  }

  bool operator==(const IdSections&) const = default;

 private:
  // The type and the length.
  static constexpr size_t kHeaderBytes = 3;

  // The types are part of the id's format: never change or reuse one.
  template <typename Sections, typename Visit>
  static void ForEach(Sections& sections, Visit visit) {
    visit(1, sections.context);
    visit(2, sections.weights);
    visit(3, sections.shown_ratios);
    visit(4, sections.rivals);
    visit(5, sections.peers);
    visit(6, sections.terms);
    visit(7, sections.billing);
  }
};

}  // namespace banditd
