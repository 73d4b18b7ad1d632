#pragma once

#include <span>
#include <utility>
#include <vector>

#include "absl/strings/string_view.h"
#include "server/engine/definition/definition.h"

namespace banditd {

// The arms that one request may still be given. It starts as the experiment's active arms, and each
// eligibility rule narrows it. Not thread-safe.
class EligibleArms {
 public:
  // The definition must outlive every use until the next Reset(). Memory is kept for reuse.
  void Reset(const Definition& definition) {
    definition_ = &definition;
    narrowed_ = false;
  }

  // The arms' numbers, ascending.
  std::span<const int> arms() const { return narrowed_ ? kept_ : definition_->active(); }
  bool has_all_active() const { return arms().size() == definition_->active().size(); }

  // Whether any rule has been applied, even one that removed nothing.
  bool has_rules() const { return narrowed_; }

  // Keeps the arms that a request lists, in time that follows the length of the list. Returns how
  // many of the names are not those of active arms.
  int KeepListed(std::span<const absl::string_view> names);

  // Drops each arm for whose number `is_ineligible` returns true. It asks once of each, in order.
  template <typename Predicate>
  void RemoveIf(Predicate is_ineligible) {
    if (!std::exchange(narrowed_, true)) kept_ = definition_->active();
    size_t size = 0;
    for (const int arm : kept_) {
      if (!is_ineligible(arm)) kept_[size++] = arm;
    }
    kept_.resize(size);
  }

 private:
  const Definition* definition_ = nullptr;
  bool narrowed_ = false;
  std::vector<int> kept_;
};

}  // namespace banditd
