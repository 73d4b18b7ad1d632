#include "server/serve.h"

#include <spdlog/spdlog.h>

#include <csignal>
#include <cstdlib>
#include <thread>

#include "server/base/invalid.h"
#include "server/base/status_macros.h"
#include "server/engine/engine.h"
#include "server/http/http_server.h"
#include "server/log/json_lines_log.h"
#include "server/rpc/api_service.h"
#include "server/rpc/grpc_server.h"
#include "server/store/postgres.h"
#include "server/store/sql_store.h"
#include "server/store/sqlite.h"

namespace banditd {
namespace {

// Replicas need time for their clients to see NOT_SERVING and move on. A lone server's have nowhere
// to go.
constexpr double kReplicaDrainSeconds = 2;

// Takes SIGTERM and SIGINT from every thread, to be waited for.
class StopSignals {
 public:
  StopSignals() {
    sigemptyset(&signals_);
    sigaddset(&signals_, SIGTERM);
    sigaddset(&signals_, SIGINT);
    pthread_sigmask(SIG_BLOCK, &signals_, nullptr);
    // These are to be failed writes, not the end of the process.
    for (const int ignored : {SIGPIPE, SIGXFSZ}) (void)std::signal(ignored, SIG_IGN);
  }

  // Waits briefly. Returns whether a signal came.
  bool Await() const {
    constexpr timespec kWait{.tv_sec = 0, .tv_nsec = 250'000'000};
    return sigtimedwait(&signals_, nullptr, &kWait) > 0;
  }

 private:
  sigset_t signals_{};
};

// Logs a failure to reload, unless it is the same as the `last` result.
void LogReload(const char* what, const absl::Status& result, absl::Status& last) {
  if (std::exchange(last, result) != result && !result.ok())
    spdlog::error("keeping the earlier {}: {}", what, std::string(result.message()));
}

// systemd gives a service copies of its LoadCredential= files, which never change.
void WarnOfCopiedCredentials(const ServeOptions& options) {
  // NOLINTNEXTLINE(concurrency-mt-unsafe): No other thread has started.
  const char* copies = std::getenv("CREDENTIALS_DIRECTORY");
  for (const std::string& file : {options.tokens, options.tls.certificate, options.tls.client_ca}) {
    if (copies == nullptr || !file.starts_with(std::string(copies) + "/")) continue;
    spdlog::warn(
        "{} is systemd's copy, so a revocation or a renewal needs a restart; name the original",
        file);
  }
}

// Refuses an address that would let other machines in unchecked.
absl::StatusOr<Address> ResolveSafely(const std::string& text, const ServeOptions& options) {
  ASSIGN_OR_RETURN(Address address, Address::Resolve(text));
  const bool has_credentials = !options.tokens.empty() || !options.tls.client_ca.empty();
  if (address.loopback || options.insecure ||
      (!options.tls.certificate.empty() && has_credentials)) {
    return address;
  }
  return Invalid(address.ToString(), "is open to other machines, so it needs --tls-cert and ",
                 "--tls-key with --tokens or --tls-client-ca; or say --insecure");
}

absl::StatusOr<std::unique_ptr<Engine>> MakeEngine(const ServeOptions& options) {
  ASSIGN_OR_RETURN(auto connection,
                   options.store.empty() ? OpenSqlite(options.data) : OpenPostgres(options.store));
  Engine::Options engine;
  if (!options.decision_log.empty()) {
    ASSIGN_OR_RETURN(engine.decision_log,
                     OpenDecisionLog(options.decision_log, options.decision_log_bytes));
  }
  return std::make_unique<Engine>(MakeSqlStore(std::move(connection)), std::move(engine));
}

absl::StatusOr<std::vector<std::unique_ptr<GrpcServer>>> Listen(const ServeOptions& options,
                                                                const Address& address,
                                                                const TlsIdentity& tls, Api& api) {
  std::vector<std::unique_ptr<GrpcServer>> servers;
  const std::chrono::seconds age(options.max_connection_age_seconds);
  ASSIGN_OR_RETURN(servers.emplace_back(),
                   GrpcServer::Start({address, &tls, age}, MakeServices(api)));
  if (!options.health_listen.empty()) {
    ASSIGN_OR_RETURN(const Address health, Address::Resolve(options.health_listen));
    ASSIGN_OR_RETURN(servers.emplace_back(), GrpcServer::Start({health}, {}));
    spdlog::info("health checks on {}", servers.back()->address().ToString());
  }
  return servers;
}

}  // namespace

absl::Status Serve(const ServeOptions& options) {
  const StopSignals signals;
  ASSIGN_OR_RETURN(const Address address, ResolveSafely(options.listen, options));
  WarnOfCopiedCredentials(options);
  Access access(options.tokens);
  RETURN_IF_ERROR(access.Reload());
  TlsIdentity tls(options.tls);
  RETURN_IF_ERROR(tls.Reload());

  const bool replicated = !options.store.empty();
  ASSIGN_OR_RETURN(const auto engine, MakeEngine(options));
  Api api(*engine, access);
  ASSIGN_OR_RETURN(auto servers, Listen(options, address, tls, api));

  std::unique_ptr<HttpServer> http;
  if (!options.http.empty()) {
    ASSIGN_OR_RETURN(const Address http_address, ResolveSafely(options.http, options));
    ASSIGN_OR_RETURN(http, HttpServer::Start(http_address, tls, *engine, access));
    spdlog::info("dashboard and metrics on {}", http->address().ToString());
  }

  // An upgrade of the store cannot be undone, so it waits until every other setting has proved
  // good.
  RETURN_IF_ERROR(engine->Start());

  bool serving = false;
  const auto set_serving = [&](bool value) {
    if (std::exchange(serving, value) == value) return;
    for (const auto& server : servers) server->SetServing(value);
  };
  set_serving(engine->CheckReady().ok());
  spdlog::info("listening on {} with {} experiments in {}", servers[0]->address().ToString(),
               engine->ReadGauges().experiments, replicated ? "PostgreSQL" : options.data);
  absl::Status tokens;
  absl::Status certificate;
  while (!signals.Await()) {
    set_serving(engine->CheckReady().ok());
    servers[0]->KeepAwake();
    LogReload("tokens", access.Reload(), tokens);
    LogReload("certificate", tls.Reload(), certificate);
  }

  spdlog::info("draining");
  set_serving(false);
  std::this_thread::sleep_for(std::chrono::duration<double>(
      options.drain_seconds.value_or(replicated ? kReplicaDrainSeconds : 0)));
  servers.clear();
  RETURN_IF_ERROR(engine->Stop());
  spdlog::info("stopped with everything committed");
  return absl::OkStatus();
}

}  // namespace banditd
