#pragma once

#include <string>
#include <vector>

#include "server/engine/ids/keyring.h"

namespace banditd {

// What one experiment has shown one person. It travels in the visitor string, so the server
// remembers nothing.
struct Visitor {
  struct View {
    int arm;
    Millis time;
    bool operator==(const View&) const = default;
  };

  struct Sticky {
    int arm = kNoArm;
    // Until this time the visitor gets the same decision again.
    Millis same_id_until = 0;
    double probability = 0;
    std::string decision_id;
    bool operator==(const Sticky&) const = default;
  };

  // Returns a new visitor unless `text` is one that Seal() made for this experiment.
  static Visitor Open(const Keyring& keyring, const Definition& definition, absl::string_view text);

  // The text has at most kMaxVisitorBytes. The oldest views are left out until it does.
  std::string Seal(const Keyring& keyring, const Definition& definition, Millis now) const;

  bool operator==(const Visitor&) const = default;

  // These are of the arms that have a frequency cap, oldest first.
  std::vector<View> views;
  Sticky sticky;
};

}  // namespace banditd
