#include "server/http/http_server.h"

#include <httplib.h>

#include <regex>
#include <thread>

#include "server/base/status_macros.h"
#include "server/http/assets.h"
#include "server/http/dashboard.h"
#include "server/http/metrics.h"

namespace banditd {
namespace {

// Versions of cpp-httplib pass the context in different ways.
[[maybe_unused]] SSL_CTX* ContextOf(SSL_CTX& context) { return &context; }
[[maybe_unused]] SSL_CTX* ContextOf(void* context) { return static_cast<SSL_CTX*>(context); }

// A renewed certificate is served from the next connection on.
int UseCurrentIdentity(SSL* connection, int* /*alert*/, void* tls) {
  SSL_set_SSL_CTX(connection, static_cast<const TlsIdentity*>(tls)->current()->context.get());
  return SSL_CLIENT_HELLO_SUCCESS;
}

// Another site can point its own name at 127.0.0.1, but its pages then send that name as the host.
bool NamesLoopback(const std::string& host) {
  static const std::regex loopback(R"((localhost|127(\.\d+){3}|\[::1\])(:\d+)?)",
                                   std::regex::icase);
  return host.size() < 32 && std::regex_match(host, loopback);
}

void Respond(const absl::StatusOr<std::string>& json, httplib::Response& response) {
  if (json.ok()) return response.set_content(*json, "application/json");
  const absl::Status& status = json.status();
  response.status = absl::IsUnauthenticated(status)    ? 401
                    : absl::IsPermissionDenied(status) ? 403
                    : absl::IsNotFound(status)         ? 404
                                                       : 503;
  if (absl::IsUnauthenticated(status)) response.set_header("WWW-Authenticate", "Bearer");
  response.set_content(std::string(status.message()) + "\n", "text/plain");
}

// The page's own files hold no data, and it needs them to ask for a token.
bool IsPageFile(const std::string& path) {
  return path == "/" || std::ranges::any_of(Assets(), [&](const Asset& asset) {
           return path == std::string("/") + asset.name;
         });
}

class Listener final : public HttpServer {
 public:
  Listener(Address address, const TlsIdentity& tls, const Access& access)
      : address_(std::move(address)), tls_(tls), access_(access) {}

  ~Listener() override {
    if (!thread_.joinable()) return;
    server_->stop();
    thread_.join();
  }

  const Address& address() const override { return address_; }

  absl::Status Start(Engine& engine) {
    if (!tls_.enabled()) {
      server_ = std::make_unique<httplib::Server>();
    } else {
      server_ = std::make_unique<httplib::SSLServer>(
          [this](auto&& context) -> bool { return SetUpTls(ContextOf(context)); });
    }
    server_->set_payload_max_length(1024);
    // The library's default would also let a second server share the port.
    server_->set_socket_options([](int socket) {
      const int yes = 1;
      setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
    });
    server_->set_pre_routing_handler(
        [this](const httplib::Request& request, httplib::Response& response) {
          return Admit(request, response) ? httplib::Server::HandlerResponse::Unhandled
                                          : httplib::Server::HandlerResponse::Handled;
        });
    ServeDashboard(engine);
    server_->Get("/metrics", [&engine](const httplib::Request&, httplib::Response& response) {
      response.set_content(RenderMetrics(engine), "text/plain; version=0.0.4; charset=utf-8");
    });

    const Address wanted = address_;
    if (wanted.port == 0) address_.port = server_->bind_to_any_port(wanted.host);
    if (wanted.port == 0 ? address_.port < 0 : !server_->bind_to_port(wanted.host, wanted.port))
      return wanted.CannotListen();
    thread_ = std::thread([this] { server_->listen_after_bind(); });
    // Until it is running, stop() would do nothing.
    while (!server_->is_running()) std::this_thread::yield();
    return absl::OkStatus();
  }

 private:
  void ServeDashboard(Engine& engine) {
    // An open page polls, and would otherwise hold one of the few threads for good.
    server_->set_keep_alive_max_count(1);
    server_->set_default_headers(
        {{"Content-Security-Policy", "default-src 'self'; img-src data:; frame-ancestors 'none'"},
         {"Cross-Origin-Resource-Policy", "same-origin"},
         {"X-Content-Type-Options", "nosniff"},
         {"Cache-Control", "no-store"}});
    for (const Asset& asset : Assets()) {
      const std::string name = asset.name;
      const char* type = name.ends_with(".js")    ? "text/javascript"
                         : name.ends_with(".css") ? "text/css"
                                                  : "text/html";
      server_->Get(name == "index.html" ? "/" : "/" + name,
                   [&asset, type](const httplib::Request&, httplib::Response& response) {
                     response.set_content(asset.bytes.data(), asset.bytes.size(), type);
                   });
    }
    server_->Get("/api/experiments",
                 [&engine](const httplib::Request& request, httplib::Response& response) {
                   Respond(ListForDashboard(engine, request.get_param_value("search"),
                                            request.get_param_value("after")),
                           response);
                 });
    server_->Get("/api/experiment",
                 [&engine](const httplib::Request& request, httplib::Response& response) {
                   Respond(ShowForDashboard(engine, request.get_param_value("name")), response);
                 });
  }

  bool SetUpTls(SSL_CTX* context) {
    SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
    SSL_CTX_set_options(context, SSL_OP_NO_TICKET);
    SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
    if (tls_.verifies_clients())
      SSL_CTX_set_verify(context, SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, nullptr);
    SSL_CTX_set_client_hello_cb(context, UseCurrentIdentity, const_cast<TlsIdentity*>(&tls_));
    return true;
  }

  bool Admit(const httplib::Request& request, httplib::Response& response) const {
    absl::Status status =
        IsPageFile(request.path)
            ? absl::OkStatus()
            : access_.Check(Role::kViewer, request.get_header_value("Authorization")).status();
    if (address_.loopback && !tls_.enabled() && !NamesLoopback(request.get_header_value("Host"))) {
      status = absl::PermissionDeniedError("ask for this server as localhost or 127.0.0.1");
    }
    if (!status.ok()) Respond(status, response);
    return status.ok();
  }

  Address address_;
  const TlsIdentity& tls_;
  const Access& access_;
  std::unique_ptr<httplib::Server> server_;
  std::thread thread_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<HttpServer>> HttpServer::Start(const Address& address,
                                                              const TlsIdentity& tls,
                                                              Engine& engine,
                                                              const Access& access) {
  auto listener = std::make_unique<Listener>(address, tls, access);
  RETURN_IF_ERROR(listener->Start(engine));
  return listener;
}

}  // namespace banditd
