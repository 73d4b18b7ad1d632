#include "server/serve.h"

#include <spdlog/spdlog.h>

#include <csignal>
#include <cstdlib>
#include <thread>

#include "server/base/status_macros.h"
#include "server/engine/engine.h"
#include "server/listeners.h"
#include "server/log/json_lines_log.h"
#include "server/net/descriptors.h"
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
    // The first two are to be failed writes, not the end of the process. People send the third to
    // reload files, which happens by itself.
    for (const int ignored : {SIGPIPE, SIGXFSZ, SIGHUP}) (void)std::signal(ignored, SIG_IGN);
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
  for (const std::string& file : {options.tokens, options.tls.certificate, options.tls.client_ca,
                                  options.track_tls.certificate}) {
    if (copies == nullptr || !file.starts_with(std::string(copies) + "/")) continue;
    spdlog::warn(
        "{} is systemd's copy, so a revocation or a renewal needs a restart; name the original",
        file);
  }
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

}  // namespace

absl::Status Serve(const ServeOptions& options) {
  const StopSignals signals;
  RETURN_IF_ERROR(ResolveSafely(options.listen, options).status());
  WarnOfCopiedCredentials(options);
  RaiseDescriptorLimit();
  Access access(options.tokens);
  RETURN_IF_ERROR(access.Reload());
  TlsIdentity tls(options.tls);
  RETURN_IF_ERROR(tls.Reload());
  TlsIdentity track_tls(options.track_tls);
  RETURN_IF_ERROR(track_tls.Reload());

  const bool replicated = !options.store.empty();
  ASSIGN_OR_RETURN(const auto engine, MakeEngine(options));
  auto listeners = std::make_unique<Listeners>(Listeners::Parts{*engine, access, tls, track_tls});
  RETURN_IF_ERROR(listeners->Start(options));

  // An upgrade of the store cannot be undone, so it waits until every other setting has proved
  // good.
  RETURN_IF_ERROR(engine->Start());

  listeners->SetServing(engine->CheckReady().ok());
  spdlog::info("listening on {} with {} experiments in {}", listeners->grpc().address().ToString(),
               engine->ReadGauges().experiments, replicated ? "PostgreSQL" : options.data);
  absl::Status tokens;
  absl::Status certificate;
  absl::Status track_certificate;
  while (!signals.Await()) {
    listeners->SetServing(engine->CheckReady().ok());
    listeners->grpc().KeepAwake();
    LogReload("tokens", access.Reload(), tokens);
    LogReload("certificate", tls.Reload(), certificate);
    LogReload("certificate of --track", track_tls.Reload(), track_certificate);
  }

  spdlog::info("draining");
  listeners->SetServing(false);
  std::this_thread::sleep_for(std::chrono::duration<double>(
      options.drain_seconds.value_or(replicated ? kReplicaDrainSeconds : 0)));
  listeners = nullptr;
  RETURN_IF_ERROR(engine->Stop());
  spdlog::info("stopped with everything committed");
  return absl::OkStatus();
}

}  // namespace banditd
