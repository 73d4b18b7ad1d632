// Tracked clicks wait out a store that fails.
#include <csignal>
#include <filesystem>

#include "tests/support/raw_http.h"
#include "tests/support/server.h"

namespace banditd {
namespace {

class TrackedClicks : public testing::Test {
 protected:
  static constexpr int kClicks = 50;

  // Breaks the disk, and then clicks.
  void SetUp() override {
    server_.emplace(data_ + Words{"--track", "127.0.0.1:0"}, "127.0.0.1:0",
                    Preloading(FAILING_DISK, "FAIL_WRITES=" + folder_ / "broken"));
    const PlainClient client({server_->address()});
    client.Create("{name: e, arms: [{name: A, url: 'https://shop.example'}]}");
    folder_.Write("broken", "");
    RawConnection browser(server_->LoggedPort("tracking on "));
    for (int i = 0; i < kClicks; ++i)
      ASSERT_EQ(browser.Ask(GetRequest("/c/" + Must(client.Choose()).decision_id())).status, 302);
    ASSERT_TRUE(server_->Logs("the store has failed"));
  }

  int64_t Counted() const {
    return Must(PlainClient({server_->address()}).Report()).arms(0).rewards();
  }

  const TempDir folder_;
  const Words data_{"--data", folder_ / "data"};
  std::optional<Server> server_;
};

TEST_F(TrackedClicks, CountOnceTheStoreIsBack) {
  server_->process().Signal(SIGHUP);  // This must not end the server, which would lose the clicks.
  EXPECT_EQ(Counted(), 0);
  std::filesystem::remove(folder_ / "broken");
  EXPECT_TRUE(Eventually([&] { return Counted() == kClicks; }));
}

TEST_F(TrackedClicks, OfAKeyThatTheServerMayHaveMissedAreNotCalledForged) {
  RawConnection browser(server_->LoggedPort("tracking on "));
  std::string id = Must(PlainClient({server_->address()}).Choose()).decision_id();
  id[2] ^= 0x20;  // This character holds a part of the key's number.
  EXPECT_TRUE(Eventually([&] { return browser.Ask(GetRequest("/c/" + id)).status == 503; }));
  EXPECT_EQ(browser.Ask(GetRequest("/c/forged")).status, 404);
}

TEST_F(TrackedClicks, AreCommittedByAStopIfTheStoreComesBackInTime) {
  server_->process().Signal(SIGTERM);
  ASSERT_TRUE(server_->Logs("draining"));
  std::filesystem::remove(folder_ / "broken");
  EXPECT_EQ(server_->process().Wait(), 0);
  server_.emplace(data_);
  EXPECT_EQ(Counted(), kClicks);
}

TEST_F(TrackedClicks, AreReportedLostByAStopThatCannotCommitThem) {
  EXPECT_EQ(server_->Stop(), 1);
  EXPECT_THAT(server_->process().err(), HasSubstr("50 tracked clicks are lost"));
}

}  // namespace
}  // namespace banditd
