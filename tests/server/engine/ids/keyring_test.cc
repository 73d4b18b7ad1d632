#include "server/engine/ids/keyring.h"

#include <rapidcheck.h>
#include <sodium.h>

#include "absl/strings/escaping.h"
#include "server/engine/definition/limits.h"
#include "tests/support/test_engine.h"

namespace banditd {
namespace {

Decision Sample(Millis time = 1'900'000'000'000) {
  return {~uint64_t{0},
          30'000,
          v1::Experiment::STOPPED,
          true,
          true,
          time,
          kMaxWindow,
          (uint64_t{1} << 56) - 1,
          (uint64_t{1} << 48) - 1,
          {.context = {0x6573, 0x7263, 0x7465}, .weights = {{0x6968, 'd'}, {0x6564, 'n'}}}};
}

TEST(Keyring, OpensWhatItSealed) {
  const Keyring keyring(Must(Keyring::Rotate({}, 0)));
  EXPECT_TRUE(rc::check([&](uint64_t uid, uint32_t counter, const std::vector<uint16_t>& context,
                            const std::vector<std::pair<uint16_t, uint8_t>>& weights) {
    Decision decision = Sample();
    decision.uid = uid;
    decision.counter = counter;
    decision.sections = {.context = context};
    for (const auto& [arm, weight] : weights) decision.sections.weights.push_back({arm, weight});
    RC_ASSERT(Must(keyring.Open(keyring.Seal(decision))) == decision);
  }));
}

TEST(Keyring, AnyCombinationOfSectionsSurvives) {
  const Keyring keyring(Must(Keyring::Rotate({}, 0)));
  for (int mask = 0; mask < 32; ++mask) {
    Decision decision = Sample();
    IdSections& sections = decision.sections;
    if ((mask & 1) != 0) sections.context.clear();
    if ((mask & 2) != 0) sections.weights.clear();
    if ((mask & 4) != 0) sections.shown_ratios = {0, 65'535};
    if ((mask & 8) != 0) sections.rivals = {ArmShare::Of(29'999, 0.3), ArmShare::Of(0, 1e-6)};
    if ((mask & 16) != 0) sections.peers = {ArmShare::Of(30'000, 0.25), ArmShare::Of(7, 0.75)};
    EXPECT_TRUE(Must(keyring.Open(keyring.Seal(decision))) == decision) << mask;
  }
}

TEST(Keyring, AnIdIsSafeInAUrlAndHidesEverySection) {
  const std::string id = Keyring(Must(Keyring::Rotate({}, 0))).Seal(Sample());
  EXPECT_THAT(id, testing::MatchesRegex("[A-Za-z0-9_-]+"));
  std::string bytes;
  ASSERT_TRUE(absl::WebSafeBase64Unescape(id, &bytes));
  std::string plain(Sample().sections.EncodedSize(), 0);
  Sample().sections.Encode(reinterpret_cast<uint8_t*>(plain.data()));
  for (const char* section : {"secret", "hidden"}) {
    EXPECT_THAT(plain, HasSubstr(section));
    EXPECT_THAT(bytes, Not(HasSubstr(section)));
  }
}

TEST(Keyring, RefusesEveryAlteration) {
  const Keyring keyring(Must(Keyring::Rotate({}, 0)));
  const std::string id = keyring.Seal(Sample());
  for (size_t i = 0; i < id.size(); ++i) {
    EXPECT_THAT(keyring.Open(id.substr(0, i)), IsInvalid("decision_id"));
    for (char c = ' '; c <= '~'; ++c) {
      std::string altered = id;
      altered[i] = c;
      EXPECT_EQ(keyring.Open(altered).ok(), c == id[i]) << altered;
    }
  }
  EXPECT_THAT(keyring.Open(id + "="), IsInvalid("decision_id"));
  EXPECT_THAT(Keyring(Must(Keyring::Rotate({}, 0))).Open(id), IsInvalid("decision_id"));
}

// Edits an id's bytes before its tag. With `keys` it is then signed again, as keyring.h describes.
std::string Rewrite(const std::string& id, const std::function<void(std::string&)>& edit,
                    const stored::Keys* keys) {
  std::string bytes;
  absl::WebSafeBase64Unescape(id, &bytes);
  std::string tag = bytes.substr(bytes.size() - 12);
  bytes.resize(bytes.size() - 12);
  edit(bytes);
  if (keys != nullptr) {
    const auto data = [](const std::string& text) {
      return reinterpret_cast<const uint8_t*>(text.data());
    };
    std::array<uint8_t, 16> key{};
    std::array<uint8_t, 16> hash{};
    crypto_kdf_derive_from_key(key.data(), key.size(), 1, "decision", data(keys->keys(0).secret()));
    crypto_shorthash_siphashx24(hash.data(), data(bytes), bytes.size(), key.data());
    tag.assign(hash.begin(), hash.begin() + 12);
  }
  return absl::WebSafeBase64Escape(bytes + tag);
}

TEST(Keyring, OnlyAnAuthenticIdFromANewerServerIsWorthRetrying) {
  const stored::Keys keys = Must(Keyring::Rotate({}, 0));
  const Keyring keyring(keys);
  const std::string id = keyring.Seal(Sample());
  const auto next_version = [](std::string& bytes) { bytes[0] += 0x10; };
  const auto shorter_next_version = [](std::string& bytes) { bytes = {'\x30', bytes[1], 'x'}; };
  const auto unknown_section = [](std::string& bytes) { bytes[36] ^= 0x40; };
  for (const auto edit : {+next_version, +shorter_next_version, +unknown_section}) {
    EXPECT_THAT(keyring.Open(Rewrite(id, edit, &keys)),
                FailsWith(absl::StatusCode::kUnavailable, "newer banditd"));
    EXPECT_THAT(keyring.Open(Rewrite(id, edit, nullptr)), IsInvalid("decision_id"));
  }
}

TEST(Keyring, ASelectorIsToldToRetryANewerId) {
  const TestStore store(Database::kPostgres);
  TestEngine engine(store);
  engine.Create("{name: e, arms: [A]}");
  const stored::Keys keys =
      Must(DecodeKeys(Must(MakeSqlStore(Must(store.Connect()))->Begin(Store::Access::kRead)).keys));
  const std::string id = engine.Choose().decision_id();
  EXPECT_THAT(engine.Reward(Rewrite(
                  id, [](std::string& bytes) { bytes[0] += 0x10; }, &keys)),
              FailsWith(absl::StatusCode::kUnavailable, "newer banditd"));
  EXPECT_EQ(Must(engine.Reward(id)), v1::APPLIED);
}

TEST(Keyring, ANewKeyWaitsForReplicasAndAnOldOneForItsIds) {
  const stored::Keys first = Must(Keyring::Rotate({}, 0));
  const stored::Keys second = Must(Keyring::Rotate(first, kDay));
  EXPECT_TRUE(Keyring(first).Open(Keyring(second).Seal(Sample(kDay + 5 * kSecond))).ok());
  EXPECT_FALSE(Keyring(first).Open(Keyring(second).Seal(Sample(kDay + 20 * kSecond))).ok());

  const std::string id = Keyring(first).Seal(Sample(kDay));
  EXPECT_TRUE(Keyring(Must(Keyring::Rotate(second, 91 * kDay))).Open(id).ok());
  EXPECT_FALSE(Keyring(Must(Keyring::Rotate(second, 93 * kDay))).Open(id).ok());
}

}  // namespace
}  // namespace banditd
