#include "server/rpc/credentials.h"

#include <grpc/grpc.h>
#include <grpc/grpc_security.h>

#include <string>
#include <type_traits>
#include <utility>

namespace banditd {
namespace {

// Gives gRPC the certificates, whenever they differ from those that it has. gRPC's own file watcher
// takes whatever it finds, and an empty file aborts it.
class ConfigFetcher {
 protected:
  explicit ConfigFetcher(const TlsIdentity& tls) : tls_(tls) {
    const auto clients = tls.verifies_clients()
                             ? GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY
                             : GRPC_SSL_DONT_REQUEST_CLIENT_CERTIFICATE;
    credentials_ = grpc_ssl_server_credentials_create_with_options(
        grpc_ssl_server_credentials_create_options_using_config_fetcher(clients, Fetch, this));
  }

  grpc_server_credentials* credentials_;

 private:
  static grpc_ssl_certificate_config_reload_status Fetch(
      void* self, grpc_ssl_server_certificate_config** config) {
    auto& fetcher = *static_cast<ConfigFetcher*>(self);
    const Lock lock(fetcher.mutex_);
    const auto current = fetcher.tls_.current();
    if (std::exchange(fetcher.given_, current) == current)
      return GRPC_SSL_CERTIFICATE_CONFIG_RELOAD_UNCHANGED;
    const TlsFiles& pem = current->pem;
    const grpc_ssl_pem_key_cert_pair pair{pem.key.c_str(), pem.certificate.c_str()};
    // Debian's gRPC aborts without an authority, even if it asks no client for a certificate.
    const std::string& authority = pem.client_ca.empty() ? pem.certificate : pem.client_ca;
    *config = grpc_ssl_server_certificate_config_create(authority.c_str(), &pair, 1);
    return GRPC_SSL_CERTIFICATE_CONFIG_RELOAD_NEW;
  }

  const TlsIdentity& tls_;
  Mutex mutex_;
  std::shared_ptr<const TlsIdentity::Loaded> given_ ABSL_GUARDED_BY(mutex_);
};

// Debian's gRPC has an abstract base class, and a newer one's owns the core's credentials.
template <typename Base>
class FetchedCredentials final : ConfigFetcher, public Base {
 public:
  explicit FetchedCredentials(const TlsIdentity& tls)
    requires std::is_abstract_v<Base>
      : ConfigFetcher(tls) {}
  explicit FetchedCredentials(const TlsIdentity& tls)
    requires(!std::is_abstract_v<Base>)
      : ConfigFetcher(tls), Base(credentials_) {}

  ~FetchedCredentials() override {
    if constexpr (std::is_abstract_v<Base>) grpc_server_credentials_release(credentials_);
  }

 private:
  // Calls are authorised by Access, so there is never a processor.
  void SetAuthMetadataProcessor(const std::shared_ptr<grpc::AuthMetadataProcessor>&) override {}

  int AddPortToServer(const std::string& address, grpc_server* server) override {
    return grpc_server_add_http2_port(server, address.c_str(), credentials_);
  }
};

}  // namespace

std::shared_ptr<grpc::ServerCredentials> MakeCredentials(const TlsIdentity* tls) {
  if (tls == nullptr || !tls->enabled()) return grpc::InsecureServerCredentials();
  return std::make_shared<FetchedCredentials<grpc::ServerCredentials>>(*tls);
}

}  // namespace banditd
