#pragma once

#include <atomic>
#include <memory>
#include <span>
#include <vector>

#include "server/engine/definition/definition.h"

namespace banditd {

// The arms that epsilon-greedy tries once before it trusts their means, which are those with no
// selection yet. Each server tries each of them once. Thread-safe.
class FirstTries {
 public:
  // `previous`, which may be null, says which arms this server has tried already.
  FirstTries(const Definition& definition, const Statistics& statistics,
             const FirstTries* previous);

  // Whether any arm was untried when this was made.
  bool any() const { return any_; }

  // Returns an untried arm among `eligible`, which no other call will get, or else kNoArm.
  int Take(std::span<const int> eligible) const;
  // Returns the arm that Take() would.
  int Peek(std::span<const int> eligible) const;

 private:
  struct Entry {
    int arm;
    // Successive snapshots share the flag.
    std::shared_ptr<std::atomic<bool>> taken;
  };

  const Entry* FindUntried(std::span<const int> eligible) const;

  bool any_ = false;
  // In order of arm number.
  std::vector<Entry> entries_;
};

}  // namespace banditd
