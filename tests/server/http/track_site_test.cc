#include <filesystem>

#include "server/base/read_file.h"
#include "server/log/json_lines_log.h"
#include "tests/server/http/test_ports.h"

namespace banditd {
namespace {

TEST(Click, CountsOnceAndAlwaysGoesToTheStoredUrl) {
  TestPorts ports;
  const std::string id = ports.engine.Choose().decision_id();
  for (const std::string suffix :
       {"", "?url=https://evil.example&fbclid=1", "&utm_source=mail", "/"}) {
    RawResponse response = ports.Track(absl::StrCat("/c/", id, suffix));
    EXPECT_EQ(response.status, 302);
    EXPECT_EQ(response.fields["location"], "https://shop.example/a?d=" + id);
    EXPECT_EQ(response.fields["cache-control"], "no-store");
  }
  ports.AwaitTrackedCommits();
  EXPECT_EQ(ports.engine.Report().arms(0).rewards(), 1);
}

TEST(Click, StillRedirectsWhenExpiredOrRetired) {
  TestPorts ports;
  const std::string id = ports.engine.Choose().decision_id();
  Must(ports.engine.Update("{name: e, arms: [B]}"));
  ports.engine.now += 40 * kDay;
  EXPECT_EQ(ports.Track("/c/" + id).status, 302);
  ports.AwaitTrackedCommits();
  EXPECT_EQ(ports.engine.Report().expired_rewards(), 1);
}

TEST(Click, WithoutAUrlCountsAndSaysSo) {
  TestPorts ports;
  Must(ports.engine.Update("{name: e, arms: [A]}"));
  EXPECT_THAT(ports.Track("/c/" + ports.engine.Choose().decision_id()).body, HasSubstr("no url"));
  ports.AwaitTrackedCommits();
  EXPECT_EQ(ports.engine.Report().arms(0).rewards(), 1);
}

TEST(Click, OfARevenueExperimentCountsInTheClickMetric) {
  TestPorts ports;
  ports.engine.Create(
      "{name: shop, arms: [{name: A, url: 'http://shop.example/größe'}], reward: {kind: REVENUE},"
      " metrics: [{name: click, kind: CLICK}]}");
  const std::string id =
      ports.engine.ChooseMany(1, Yaml<v1::ChooseArmRequest>("experiment: shop"))[0].decision_id();
  EXPECT_EQ(ports.Track("/c/" + id).fields["location"], "http://shop.example/gr%C3%B6%C3%9Fe");
  ports.AwaitTrackedCommits();
  EXPECT_EQ(Must(ports.engine.Reward(id, 25)), v1::APPLIED);
  const v1::ArmReport arm = ports.engine.Report("shop").arms(0);
  EXPECT_EQ(arm.metrics(0).rewards(), 1);
  EXPECT_EQ(arm.reward_sum(), 25);
}

TEST(Click, OfAMachineIsRedirectedAndNotCounted) {
  TestPorts ports;
  const std::string target = "/c/" + ports.engine.Choose().decision_id();
  for (const std::string header :
       {"Sec-Purpose: prefetch;prerender", "Purpose: prefetch", "X-Purpose: preview",
        "X-Moz: prefetch",
        "User-Agent: Mozilla/5.0 (compatible; Googlebot/2.1; +http://www.google.com/bot.html)",
        "User-Agent: facebookexternalhit/1.1", "User-Agent: Slackbot-LinkExpanding 1.0",
        "User-Agent: WhatsApp/2.23.20.0 A"})
    EXPECT_EQ(ports.Track(target, header + "\r\n").status, 302) << header;
  EXPECT_EQ(RawConnection(ports.track_port()).Ask("HEAD" + GetRequest(target).substr(3)).status,
            302);
  ports.AwaitTrackedCommits();
  EXPECT_EQ(ports.engine.Report().arms(0).rewards(), 0);

  ports.Track(target, "User-Agent: Mozilla/5.0 (Linux; Android 10; CUBOT X30) Chrome/120.0\r\n");
  ports.AwaitTrackedCommits();
  EXPECT_EQ(ports.engine.Report().arms(0).rewards(), 1);
}

TEST(Click, DoesNotWaitForTheStoreAndCountsAfterItsWindowHasClosed) {
  TestPorts ports;
  const std::string id = ports.engine.Choose().decision_id();
  {
    const StalledStore stalled(ports.store);
    EXPECT_EQ(ports.Track("/c/" + id).status, 302);
    EXPECT_EQ(ports.engine.engine.tracker().waiting_clicks(), 1);
    ports.engine.now += 2 * kDay;
  }
  Must(ports.engine.Stop());
  EXPECT_EQ(ports.engine.Report().arms(0).rewards(), 1);
}

TEST(Click, OfALargeSleepingExperimentWakesItElsewhere) {
  TestPorts ports;
  std::string arms;
  for (int i = 0; i < 3000; ++i) arms += absl::StrCat("{name: a", i, ", url: 'http://a.example'},");
  Must(ports.engine.Update("{name: e, arms: [" + arms + "]}"));
  const std::string id = ports.engine.Choose().decision_id();
  ASSERT_TRUE(Eventually([&] {
    ports.engine.now += 10 * kSecond;
    return ports.engine.engine.tracker().IsSlowToClick(id);
  }));
  EXPECT_EQ(ports.Track("/c/" + id).fields["location"], "http://a.example");
}

TEST(Click, LogsItsSourceAsText) {
  const TempDir folder;
  {
    TestPorts ports({.log = Must(OpenDecisionLog(folder / "log", 1 << 20))});
    ports.Track("/c/" + ports.engine.Choose().decision_id(),
                "User-Agent: a\xFF\r\nX-Forwarded-For: 192.0.2.7\r\n");
  }
  std::string lines;
  for (const auto& file : std::filesystem::directory_iterator(folder / "log"))
    lines += Must(ReadFile(file.path()));
  EXPECT_THAT(
      lines,
      HasSubstr(R"("address":"127.0.0.1","user_agent":"a\\xff","forwarded_for":"192.0.2.7")"));
}

TEST(Pixel, ConfirmsAnImpressionOnce) {
  TestPorts ports;
  ports.engine.Create("{name: seen, arms: [A], reward: {confirm_impressions: true}}");
  const auto decisions = ports.engine.ChooseMany(3, Yaml<v1::ChooseArmRequest>("experiment: seen"));
  for (int i = 0; i < 2; ++i) {
    RawResponse pixel = ports.Track("/i/" + decisions[0].decision_id() + ".gif?r=1");
    EXPECT_THAT(pixel.body, testing::StartsWith("GIF89a"));
    EXPECT_EQ(pixel.fields["cache-control"], "no-store");
  }
  ports.AwaitTrackedCommits();
  EXPECT_EQ(ports.engine.Report("seen").arms(0).selections(), 1);
}

TEST(TrackPort, ServesNothingElse) {
  TestPorts ports;
  std::string id = ports.engine.Choose().decision_id();
  for (const std::string& target :
       Words{"/", "/metrics", "/healthz", "/c/", "/i/.gif", "/i/" + id, kChoosePath})
    EXPECT_EQ(ports.Track(target).status, 404) << target;
  EXPECT_EQ(RawConnection(ports.track_port()).Ask(PostRequest("/c/" + id, "{}")).status, 405);
  EXPECT_EQ(RawConnection(ports.track_port()).Ask(NGHTTP2_CLIENT_MAGIC).status, 400);
  id[20] = id[20] == 'A' ? 'B' : 'A';
  EXPECT_EQ(ports.Track("/c/" + id).status, 404);
  EXPECT_EQ(ports.Track("/i/" + id + ".gif").status, 404);
}

}  // namespace
}  // namespace banditd
