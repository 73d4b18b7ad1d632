#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "server/base/read_file.h"
#include "server/calls/roles.h"
#include "server/net/access.h"
#include "tests/support/certificate.h"
#include "tests/support/server.h"

namespace banditd {
namespace {

constexpr const char* kTokens =
    "selector ads selector-0123456789\nviewer board viewer-0123456789\noperator on-call "
    "operator-0123456789\n";

grpc::StatusCode CallWithNothing(const Endpoint& endpoint,
                                 const google::protobuf::MethodDescriptor& method) {
  return PlainClient(endpoint).CallWithBytes(
      absl::StrCat("/", method.service()->full_name(), "/", method.name()), "");
}

// The parameter is what the log says before a port's address.
class EitherPort : public testing::TestWithParam<std::string> {};
INSTANTIATE_TEST_SUITE_P(, EitherPort, testing::Values("listening on ", "metrics on "),
                         [](const auto& test) { return test.index == 0 ? "Listen" : "Http"; });

// It walks the proto files, so it covers a call that is added later.
TEST_P(EitherPort, EveryCallIsCheckedAgainstItsRole) {
  const TempDir folder;
  Server server({"--data", folder / "data", "--http", "127.0.0.1:0", "--tokens",
                 folder.Write("tokens", kTokens)});
  for (const auto* file :
       {v1::ChooseArmRequest::descriptor()->file(), v1::GetReportRequest::descriptor()->file()}) {
    const auto& service = *file->service(0);
    for (int i = 0; i < service.method_count(); ++i) {
      const std::string name(service.method(i)->name());
      SCOPED_TRACE(name);
      const auto with = [&](const char* token) {
        return CallWithNothing({server.LoggedAddress(GetParam()), token}, *service.method(i));
      };
      EXPECT_EQ(with(""), grpc::UNAUTHENTICATED);
      EXPECT_EQ(with("operator-012345678"), grpc::UNAUTHENTICATED);
      EXPECT_EQ(with("selector-0123456789") != grpc::PERMISSION_DENIED,
                service.name() == "Allocator");
      EXPECT_EQ(with("viewer-0123456789") != grpc::PERMISSION_DENIED,
                name.starts_with("Get") || name.starts_with("List"));
      EXPECT_THAT(with("operator-0123456789"),
                  testing::AnyOf(grpc::OK, grpc::INVALID_ARGUMENT, grpc::NOT_FOUND));
    }
  }
  EXPECT_THAT(server.process().err(), Not(HasSubstr("012345678")));
}

TEST(Tokens, ACallWithNoRoleIsDeniedToEverybody) {
  EXPECT_THAT(Access("").Check(RoleFor(v1::Report::descriptor()), ""),
              FailsWith(absl::StatusCode::kPermissionDenied, "any role"));
}

TEST(Tokens, TheFileIsReadAsPeopleSaveIt) {
  const Tokens tokens = Must(
      Tokens::Parse("\xEF\xBB\xBF# Title\r\n\r\nViewer\tboard  0123456789abcdef # a note\r\n"));
  ASSERT_NE(tokens.Find("0123456789abcdef"), nullptr);
  EXPECT_EQ(tokens.Find("0123456789abcdef")->name, "board");
  EXPECT_THAT(Tokens::Parse("viewer a 0123456789abcdef a.*,b.*"), IsInvalid("parted by spaces"));
  EXPECT_THAT(Tokens::Parse("\nviewer board short"), IsInvalid("line 2: the token is shorter"));
  EXPECT_THAT(Tokens::Parse("0123456789abcdef viewer board"),
              testing::AllOf(IsInvalid("line 1"), Not(IsInvalid("0123"))));
}

TEST(Tokens, ChangesAreRecordedByNameAndARevokedTokenStopsWorking) {
  const TempDir folder;
  Server server({"--data", folder / "data", "--tokens", folder.Write("tokens", kTokens)});
  const Words as_operator{"--token-file", folder.Write("mine", "operator-0123456789\n")};
  EXPECT_EQ(server.Ctl(as_operator + Words{"create", "e", "--arms", "A"}).code, 0);
  EXPECT_THAT(MustRun({"env", "BANDITD_SERVER=" + server.address(),
                       "BANDITD_TOKEN=viewer-0123456789", BANDITCTL, "changes"}),
              HasSubstr("on-call"));

  folder.Write("tokens", "half a line");
  ASSERT_TRUE(server.Logs("keeping the earlier tokens"));
  EXPECT_EQ(server.Ctl(as_operator + Words{"list"}).code, 0);
  folder.Write("tokens", "");
  EXPECT_TRUE(Eventually([&] { return server.Ctl(as_operator + Words{"list"}).code == 6; }));
}

// The HTTP status and body of a server's metrics.
std::string Scrape(const Server& server, const std::string& scheme, const Words& flags) {
  return RunCommand(Words{"curl", "--silent", "--include", "--noproxy", "*",
                          scheme + "://" + server.LoggedAddress("metrics on ") + "/metrics"} +
                    flags)
      .out;
}

// Returns a request of any type that names the experiment, or carries its decision, wherever it
// can.
void AimAt(const std::string& name, const std::string& id, google::protobuf::Message& request) {
  const auto& reflection = *request.GetReflection();
  for (int i = 0; i < request.GetDescriptor()->field_count(); ++i) {
    const auto* field = request.GetDescriptor()->field(i);
    if (field->name() == "requests") {
      AimAt(name, id, *reflection.AddMessage(&request, field));
    } else if (field->name() == "experiment" && field->message_type() != nullptr) {
      AimAt(name, id, *reflection.MutableMessage(&request, field));
    } else if (field->name() == "name" || field->name() == "experiment" ||
               field->name() == "decision_id") {
      reflection.SetString(&request, field, field->name() == "decision_id" ? id : name);
    }
  }
}

// It too walks the proto files.
TEST_P(EitherPort, ALimitedTokenTouchesNothingElse) {
  const TempDir folder;
  Server server(
      {"--data", folder / "data", "--http", "127.0.0.1:0", "--tokens",
       folder.Write("tokens", absl::StrCat(kTokens, "operator a limited-0123456789 a.* solo\n"))});
  const Endpoint limited{server.LoggedAddress(GetParam()), "limited-0123456789"};
  const PlainClient admin({server.address(), "operator-0123456789"});
  admin.Create("{name: secret, arms: [A]}");
  const std::string id = Must(admin.Choose("secret")).decision_id();
  const std::string before = ToJson(Must(admin.Report("secret")), false);
  for (const auto* file :
       {v1::ChooseArmRequest::descriptor()->file(), v1::GetReportRequest::descriptor()->file()}) {
    const auto& service = *file->service(0);
    for (int i = 0; i < service.method_count(); ++i) {
      const std::string name(service.method(i)->name());
      const std::unique_ptr<google::protobuf::Message> request(
          google::protobuf::MessageFactory::generated_factory()
              ->GetPrototype(service.method(i)->input_type())
              ->New());
      AimAt("secret", id, *request);
      const bool is_answered = name.starts_with("Batch") || name == "ListExperiments" ||
                               name == "ListSummaries" || name == "GetCaller";
      EXPECT_EQ(
          PlainClient(limited).CallWithBytes(absl::StrCat("/", service.full_name(), "/", name),
                                             request->SerializeAsString()),
          is_answered ? grpc::OK : grpc::PERMISSION_DENIED)
          << name;
    }
  }
  EXPECT_EQ(ToJson(Must(admin.Report("secret")), false), before);

  const PlainClient team(limited);
  team.Create("{name: a.one, arms: [A]}");
  EXPECT_EQ(Must(team.Reward(Must(team.Choose("a.one")).decision_id())), v1::APPLIED);
  const auto shows_its_own = testing::AllOf(HasSubstr("a.one"), Not(HasSubstr("secret")));
  for (const char* command : {"list", "changes", "totals"})
    EXPECT_THAT(server.Ctl({"--token", limited.token, command}).out, shows_its_own);
  EXPECT_THAT(Scrape(server, "http", {"--oauth2-bearer", limited.token}),
              testing::AllOf(shows_its_own, Not(HasSubstr("banditd_decisions_total"))));
}

TEST(Metrics, NeedAViewerAndCountWhatHappened) {
  const TempDir folder;
  const Server server({"--data", folder / "data", "--http", "127.0.0.1:0", "--tokens",
                       folder.Write("tokens", kTokens)});
  const PlainClient client({server.address(), "operator-0123456789"});
  client.Create("{name: e, arms: [A]}");
  const std::string id = Must(client.Choose()).decision_id();
  for (int i = 0; i < 3; ++i) Must(client.Reward(id));
  EXPECT_FALSE(client.Choose("nope").ok());

  const Words viewer{"--oauth2-bearer", "viewer-0123456789"};
  EXPECT_THAT(Scrape(server, "http", viewer),
              testing::AllOf(
                  HasSubstr("banditd_decisions_total 1\n"),
                  HasSubstr("banditd_rewards_total{outcome=\"DUPLICATE\"} 2\n"),
                  HasSubstr("banditd_calls_total{method=\"ChooseArm\",code=\"NOT_FOUND\"} 1\n")));
  EXPECT_TRUE(Eventually([&] {
    return absl::StrContains(Scrape(server, "http", viewer),
                             "banditd_experiment_rewards_total{experiment=\"e\"} 1\n");
  }));
  EXPECT_THAT(Scrape(server, "http", {}), HasSubstr(" 401 "));
  EXPECT_THAT(Scrape(server, "http", {"--oauth2-bearer", "selector-0123456789"}),
              HasSubstr(" 403 "));
  EXPECT_THAT(Scrape(server, "http", viewer + Words{"--header", "Host: other.example"}),
              HasSubstr(" 403 "));
}

class Tls : public testing::Test {
 protected:
  Words Shows(const std::string& name) {
    return {"--tls-cert", folder / (name + ".pem"), "--tls-key", folder / (name + ".key")};
  }
  Words Trusts(const std::string& name) { return {"--tls-ca", folder / (name + ".pem")}; }

  TempDir folder;
  Words data{"--data", folder / "data"};
};

TEST_F(Tls, ANewCertificateIsServedWithoutARestartAndProbesNeedNone) {
  Certify(folder, "server");
  Certify(folder, "next");
  Server server(data + Shows("server") +
                Words{"--health-listen", "127.0.0.1:0", "--http", "127.0.0.1:0"});
  EXPECT_EQ(server.Ctl(Trusts("server") + Words{"list"}).code, 0);
  EXPECT_EQ(server.Ctl(Trusts("next") + Words{"list"}).code, 5);
  EXPECT_EQ(server.Ctl({"list"}).code, 5);
  const std::string probe = server.LoggedAddress("health checks on ");
  EXPECT_TRUE(Must(IsServing(probe)));
  EXPECT_THAT(PlainClient({probe}).Report(), FailsWith(absl::StatusCode::kUnimplemented, ""));

  for (const std::string suffix : {".pem", ".key"})
    folder.Write("server" + suffix, Must(ReadFile(folder / ("next" + suffix))));
  EXPECT_TRUE(Eventually([&] { return server.Ctl(Trusts("next") + Words{"list"}).code == 0; }));
  EXPECT_THAT(Scrape(server, "https", {"--cacert", folder / "next.pem"}), HasSubstr(" 200 "));
}

TEST_F(Tls, MutualTlsAdmitsOnlySignedClientsAndNamesThem) {
  for (const char* name : {"server", "deployer", "stranger"}) Certify(folder, name);
  const Server server(data + Shows("server") +
                      Words{"--tls-client-ca", folder / "deployer.pem", "--http", "127.0.0.1:0"});
  const auto scrape_as = [&](const std::string& name) {
    return Scrape(server, "https",
                  {"--cacert", folder / "server.pem", "--cert", folder / (name + ".pem"), "--key",
                   folder / (name + ".key")});
  };
  EXPECT_THAT(scrape_as("deployer"), HasSubstr(" 200 "));
  EXPECT_EQ(scrape_as("stranger"), "");
  EXPECT_THAT(Scrape(server, "http", {}), HasSubstr("use https://"));
  EXPECT_EQ(Scrape(server, "https", {"--cacert", folder / "server.pem"}), "");
  EXPECT_EQ(server.Ctl(Trusts("server") + Words{"list"}).code, 5);
  EXPECT_EQ(server.Ctl(Trusts("server") + Shows("stranger") + Words{"list"}).code, 5);
  EXPECT_EQ(server.Ctl(Trusts("server") + Shows("deployer") + Words{"rotate-keys"}).code, 0);
  EXPECT_THAT(server.Ctl(Trusts("server") + Shows("deployer") + Words{"changes"}).out,
              HasSubstr("deployer"));

  const Words on_http =
      Words{BANDITCTL, "--server", server.LoggedAddress("metrics on ")} + Trusts("server");
  EXPECT_EQ(RunCommand(on_http + Shows("stranger") + Words{"list"}).code, 5);
  MustRun(on_http + Shows("deployer") + Words{"create", "e", "--arms", "A"});
  EXPECT_THAT(MustRun(on_http + Shows("deployer") + Words{"changes", "e"}), HasSubstr("deployer"));
}

TEST_F(Tls, TheTrackingPortAsksForNoCredentialsAndMayHaveItsOwnCertificate) {
  for (const char* name : {"server", "public"}) Certify(folder, name);
  const Words flags =
      data + Shows("server") + Words{"--tls-client-ca", folder / "server.pem",
                                     "--tokens",        folder.Write("tokens", kTokens),
                                     "--track",         "127.0.0.1:0"};
  const Words own{"--track-tls-cert", folder / "public.pem", "--track-tls-key",
                  folder / "public.key"};
  for (const auto& [more, shown] :
       {std::pair(Words(), "server.pem"), std::pair(own, "public.pem")}) {
    const Server server(flags + more);
    for (const std::string scheme : {"http://", "https://"}) {
      EXPECT_THAT(
          MustRun({"curl", "--silent", "--include", "--noproxy", "*", "--cacert", folder / shown,
                   scheme + server.LoggedAddress("tracking on ") + "/c/forged"}),
          HasSubstr("HTTP/1.1 404 "));
    }
  }
}

TEST(OpenPort, WithNoCredentialsIsReadOnlyUnlessAFlagSaysOtherwise) {
  for (const bool writable : {false, true}) {
    const TempDir folder;
    const Server server(Words{"--data", folder / "data", "--http", "0.0.0.0:0", "--insecure"} +
                        (writable ? Words{"--http-writable"} : Words()));
    const Words ctl{BANDITCTL, "--server",
                    absl::StrCat("127.0.0.1:", server.LoggedPort("metrics on "))};
    EXPECT_EQ(RunCommand(ctl + Words{"list"}).code, 0);
    EXPECT_EQ(RunCommand(ctl + Words{"create", "e", "--arms", "A"}).code == 0, writable);
  }
}

TEST_F(Tls, BadSettingsStopTheStart) {
  Certify(folder, "server");
  Certify(folder, "other");
  const auto start = [&](const Words& flags) {
    return RunCommand(Words{BANDITD} + data + flags).err;
  };
  const Words open{"--listen", "0.0.0.0:0"};
  EXPECT_THAT(start(open), HasSubstr("--insecure"));
  EXPECT_THAT(start(open + Shows("server")), HasSubstr("--insecure"));
  EXPECT_THAT(start(open + Words{"--tokens", folder.Write("tokens", kTokens)}),
              HasSubstr("--insecure"));
  EXPECT_THAT(start({"--listen", "127.0.0.1:0", "--tls-cert", folder / "server.pem", "--tls-key",
                     folder / "other.key"}),
              HasSubstr("PEM key of"));
  EXPECT_THAT(start({"--stor", "postgresql://u:hunter2@h/d"}),
              testing::AllOf(HasSubstr("--stor"), Not(HasSubstr("hunter2"))));
}

TEST_F(Tls, EveryPortKeepsTheOldPairWhileItsFilesAreBad) {
  Certify(folder, "server");
  Certify(folder, "next");
  const auto read = [&](const std::string& name) { return Must(ReadFile(folder / name)); };
  const std::string certificate = read("server.pem");
  const std::string key = read("server.key");
  folder.Write("old.pem", certificate);
  Server server(data + Shows("server") + Words{"--http", "127.0.0.1:0"});

  const std::string expired = MustRun({"openssl", "x509", "-in", folder / "server.pem", "-key",
                                       folder / "server.key", "-days", "0"});
  std::this_thread::sleep_for(std::chrono::seconds(1));

  // Each fault differs from the one before, so each is logged.
  const std::pair<std::string, std::string> pairs[] = {
      {"", key},
      {read("next.pem"), key},
      {certificate + read("next.pem").substr(0, 300), key},
      {certificate, ""},
      {expired, key}};
  for (const auto& [bad_certificate, bad_key] : pairs) {
    const size_t logged = server.process().err().size();
    folder.Write("server.pem", bad_certificate);
    folder.Write("server.key", bad_key);
    ASSERT_TRUE(server.Logs("keeping the earlier certificate", logged));
    EXPECT_EQ(server.Ctl(Trusts("old") + Words{"list"}).code, 0);
    EXPECT_THAT(Scrape(server, "https", {"--cacert", folder / "old.pem"}), HasSubstr(" 200 "));
  }
}

}  // namespace
}  // namespace banditd
