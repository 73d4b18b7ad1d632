#include <spdlog/spdlog.h>

#include <CLI/CLI.hpp>
#include <csignal>
#include <iostream>
#include <regex>

#include "server/base/status_macros.h"
#include "server/base/text.h"
#include "server/logging.h"
#include "server/serve.h"
#include "server/store/backup.h"
#include "server/store/check.h"
#include "server/store/postgres.h"
#include "server/store/schema.h"
#include "server/store/sqlite.h"

namespace banditd {
namespace {

constexpr const char* kExamples = R"(Examples:
  banditd                                  one server, with its data in ./banditd-data
  banditd --store postgresql://db/banditd  one of any number of replicas
  banditd backup --to /backups/today       copy the data folder while its server runs
  banditd check                            read the whole store, and say what is wrong
  banditd move --to postgresql://db/banditd)";

void AddHttpFlags(CLI::App& app, ServeOptions& options) {
  auto* http = app.add_option("--http", options.http,
                              "Serve the API as JSON and as fast gRPC here, with the console, "
                              "/metrics and /healthz")
                   ->type_name("HOST:PORT");
  app.add_flag("--http-writable", options.http_writable,
               "With --insecure and no tokens, let other machines do more than read on --http")
      ->needs(http);
  auto* track =
      app.add_option(
             "--track", options.track,
             "Serve browsers here, with no token: /c/ID for a click, /i/ID.gif for an impression")
          ->type_name("HOST:PORT");
  auto* certificate = app.add_option("--track-tls-cert", options.track_tls.certificate,
                                     "A PEM chain for --track, in place of --tls-cert");
  auto* key =
      app.add_option("--track-tls-key", options.track_tls.key, "That certificate's PEM key");
  for (CLI::Option* file : {certificate, key})
    file->type_name("FILE")->check(CLI::ExistingFile.description(""))->needs(track);
  certificate->needs(key);
  key->needs(certificate);
  app.add_flag("--log-click-sources", options.log_click_sources,
               "Put each tracked click's address and user agent in the decision log")
      ->needs(track)
      ->needs("--decision-log");
}

void AddServeFlags(CLI::App& app, ServeOptions& options) {
  app.add_option("--listen", options.listen, "Where gRPC listens; port 0 takes a free one")
      ->type_name("HOST:PORT")
      ->capture_default_str();
  auto* data = app.add_option("--data", options.data, "The folder of the embedded store")
                   ->type_name("DIR")
                   ->capture_default_str();
  app.add_option("--store", options.store, "Use PostgreSQL instead of the embedded store")
      ->type_name("URI")
      ->envname("BANDITD_STORE")
      ->excludes(data);

  app.add_option("--decision-log", options.decision_log, "Log decisions and rewards in this folder")
      ->type_name("DIR");
  app.add_option("--decision-log-size", options.decision_log_bytes,
                 "The most disk that it may use (1GB)")
      ->type_name("SIZE")
      ->transform(CLI::AsSizeValue(false).description(""))
      ->check(CLI::Range(uint64_t{1} << 20, uint64_t{1} << 50).description(""));

  auto* certificate =
      app.add_option("--tls-cert", options.tls.certificate, "Serve TLS with this PEM chain");
  auto* key = app.add_option("--tls-key", options.tls.key, "The certificate's PEM key");
  auto* client_ca = app.add_option("--tls-client-ca", options.tls.client_ca,
                                   "Require client certificates that this PEM authority signed");
  auto* tokens = app.add_option("--tokens", options.tokens,
                                "Require bearer tokens; each line is ROLE NAME TOKEN [PATTERN...]");
  for (CLI::Option* file : {certificate, key, client_ca, tokens}) {
    file->type_name("FILE")->check(CLI::ExistingFile.description(""));
  }
  certificate->needs(key);
  key->needs(certificate);
  client_ca->needs(certificate);
  app.add_flag("--insecure", options.insecure,
               "Listen beyond loopback without TLS and credentials");

  app.add_option("--health-listen", options.health_listen,
                 "Also answer health checks here, without TLS")
      ->type_name("HOST:PORT");
  app.add_option("--drain", options.drain_seconds,
                 "How long to serve on after SIGTERM, as NOT_SERVING (0; with --store, 2)")
      ->type_name("SECONDS")
      ->check(CLI::Range(0.0, 3600.0).description(""));
  app.add_option("--max-connection-age", options.max_connection_age_seconds,
                 "Have clients reconnect this often, so that they find new replicas")
      ->type_name("SECONDS")
      ->check(CLI::Range(0, 1'000'000).description(""));
}

// A backup reads a live folder. A move owns it, so that no reward can arrive after the copy.
absl::Status Copy(const std::string& data, const std::string& to, bool move) {
  ASSIGN_OR_RETURN(const auto source, OpenSqlite(data, {.create = false, .own = move}));
  (void)std::signal(SIGXFSZ, SIG_IGN);  // A file size limit is to be a failed write.
  if (move) {
    ASSIGN_OR_RETURN(const auto destination, OpenPostgres(to));
    RETURN_IF_ERROR(CopyStore(*source, *destination));
  } else {
    RETURN_IF_ERROR(BackUp(*source, to));
  }
  spdlog::info("copied {} to {}", data,
               move ? "PostgreSQL; serve it with --store from now on" : to);
  return absl::OkStatus();
}

absl::Status Check(const std::string& data, const std::string& store) {
  ASSIGN_OR_RETURN(const auto connection, store.empty()
                                              ? OpenSqlite(data, {.create = false, .own = false})
                                              : OpenPostgres(store));
  ASSIGN_OR_RETURN(
      const CheckSummary summary,
      CheckStore(*connection, [](const std::string& fault) { std::cout << fault << "\n"; }));
  std::cout << "Checked " << (store.empty() ? data : "PostgreSQL") << ", of format "
            << summary.version << ". Experiments: " << FormatCount(summary.experiments)
            << ". Rows: " << FormatCount(summary.rows)
            << ". Faults: " << FormatCount(summary.faults) << ".\n";
  if (summary.rows_without_checksum > 0) {
    std::cout << "Rows from 0.1.0 have no checksum, so a fault in one may be missed. There are "
              << FormatCount(summary.rows_without_checksum) << ".\n";
  }
  std::cout.flush();
  return summary.faults == 0 ? absl::OkStatus() : absl::DataLossError("the store is damaged");
}

int Main(int argc, char** argv) {
  CLI::App app("Allocates ad traffic with multi-armed bandits, over gRPC and HTTP.", "banditd");
  app.footer(kExamples)->fallthrough()->require_subcommand(0, 1);
  app.set_version_flag("--version", BANDITD_VERSION);
  // A mistyped flag is repeated back, and its value may be a URI with a password.
  app.failure_message([](const CLI::App* failed, const CLI::Error& error) {
    return std::regex_replace(CLI::FailureMessage::simple(failed, error), std::regex("://\\S*"),
                              "://...");
  });
  ServeOptions options;
  AddServeFlags(app, options);
  AddHttpFlags(app, options);
  std::string format = "text";
  std::string level = "info";
  app.add_option("--log-format", format)
      ->check(CLI::IsMember({"text", "json"}))
      ->capture_default_str();
  app.add_option("--log-level", level)
      ->check(CLI::IsMember({"info", "warn", "error"}))
      ->capture_default_str();

  std::string to;
  CLI::App* backup =
      app.add_subcommand("backup", "Copy the embedded store, live or not, to a new folder");
  backup->add_option("--to", to, "The new data folder")->type_name("DIR")->required();
  CLI::App* move =
      app.add_subcommand("move", "Copy a stopped server's embedded store to PostgreSQL");
  move->add_option("--to", to, "An empty database")->type_name("URI")->required();
  CLI::App* check = app.add_subcommand("check",
                                       "Read a whole store, in --data or --store, and say what is "
                                       "wrong; exits with 1 if anything is");
  // The server's --data would clash with BANDITD_STORE.
  for (CLI::App* command : {backup, move, check})
    command->add_option("--data", options.data, "The folder of the embedded store")
        ->type_name("DIR")
        ->capture_default_str();
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }

  SetUpLogging(format, level);
  if (*backup && !options.store.empty() && backup->count("--data") == 0) {
    spdlog::critical("backup copies only the embedded store; give --data, or use pg_dump");
    return 2;
  }
  const absl::Status status =
      *backup || *move ? Copy(options.data, to, move->parsed())
      : *check         ? Check(options.data, check->count("--data") > 0 ? "" : options.store)
                       : Serve(options);
  if (status.ok()) return 0;
  spdlog::critical("{}", std::string(status.message()));
  return 1;
}

}  // namespace
}  // namespace banditd

// jemalloc reads this. Without the thread, a server that goes quiet keeps the memory that it freed.
const char* malloc_conf = "background_thread:true";

// NOLINTNEXTLINE(bugprone-exception-escape): Only a broken invariant throws, and that should crash.
int main(int argc, char** argv) { return banditd::Main(argc, argv); }
