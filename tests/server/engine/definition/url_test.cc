#include "server/engine/definition/url.h"

#include "tests/support/helpers.h"

namespace banditd {
namespace {

TEST(Url, OnlyAWebAddressWithAFixedHostCanBeStored) {
  for (const char* url : {"http://a.example", "HTTPS://[::1]:8443/?d={decision_id}#{decision_id}"})
    EXPECT_TRUE(CheckUrl("url", url).ok()) << url;
  for (const auto& [url, words] : std::vector<std::pair<std::string, std::string>>{
           {"javascript:alert(1)", "must begin with"},
           {"//a.example", "must begin with"},
           {"shop.example/boots", "must begin with"},
           {"https:///a", "fixed host"},
           {"https://me@:80", "fixed host"},
           {"https://{decision_id}.example", "fixed host"},
           {"https://a.example/\r\nSet-Cookie: a=b", "control character"},
           {"https://a.example/?d=${decision_id}", "just so"},
           {"https://a.example/?d=%7Bdecision_id%7D", "just so"},
           {"https://a.example/?d={decisionId}", "braces"},
           {"https://a.example/" + std::string(2048, 'x'), "the limit is"}})
    EXPECT_THAT(CheckUrl("url", url), IsInvalid(words)) << url;
}

}  // namespace
}  // namespace banditd
