#pragma once

#include "tests/formats/fixture.pb.h"
#include "tests/support/test_store.h"

namespace banditd {

// A fresh copy of the store that a release wrote, with what that release said of it.
class ReleasedStore {
 public:
  explicit ReleasedStore(Database database, std::string release = "0.1.0");

  const TestStore& store() const { return store_; }
  const fixture::Fixture& fixture() const { return fixture_; }

  // Serves `store`, which is this one or a copy of it, and fails the test unless it has the
  // release's contents and gives the release's answers. It uses up the pending ids.
  void ExpectWhole(const TestStore& store) const;

 private:
  const std::string release_;
  TestStore store_;
  fixture::Fixture fixture_;
};

}  // namespace banditd
