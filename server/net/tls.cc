#include "server/net/tls.h"

#include <openssl/err.h>
#include <spdlog/spdlog.h>

#include <cstring>

#include "server/base/invalid.h"
#include "server/base/read_file.h"
#include "server/base/status_macros.h"

namespace banditd {

namespace {

using SslContext = TlsIdentity::SslContext;

absl::StatusOr<TlsFiles> ReadTlsFiles(const TlsFiles& files) {
  TlsFiles pem;
  ASSIGN_OR_RETURN(pem.certificate, ReadFile(files.certificate));
  ASSIGN_OR_RETURN(pem.key, ReadFile(files.key));
  if (!files.client_ca.empty()) {
    ASSIGN_OR_RETURN(pem.client_ca, ReadFile(files.client_ca));
  }
  return pem;
}

std::string OpenSslReason() {
  const char* reason = ERR_reason_error_string(ERR_peek_error());
  return reason == nullptr ? "" : absl::StrCat(" (", reason, ")");
}

absl::Status CheckDates(const std::string& file, const SslContext& context) {
  const X509* certificate = SSL_CTX_get0_certificate(context.get());
  if (X509_cmp_current_time(X509_get0_notAfter(certificate)) < 0)
    return Invalid(file, "has expired");
  if (X509_cmp_current_time(X509_get0_notBefore(certificate)) > 0)
    return Invalid(file, "is not valid yet");
  return absl::OkStatus();
}

int SelectProtocol(SSL* connection, const uint8_t** chosen, uint8_t* size, const uint8_t* wanted,
                   unsigned wanted_size, void* /*argument*/) {
  const auto* offered = static_cast<const char*>(SSL_get_app_data(connection));
  const int result = SSL_select_next_proto(const_cast<uint8_t**>(chosen), size,
                                           reinterpret_cast<const uint8_t*>(offered),
                                           std::strlen(offered), wanted, wanted_size);
  return result == OPENSSL_NPN_NEGOTIATED ? SSL_TLSEXT_ERR_OK : SSL_TLSEXT_ERR_NOACK;
}

// Sessions are never resumed, so one from a port that asks for no client certificate cannot open a
// port that does.
void Configure(SSL_CTX* context) {
  SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
  SSL_CTX_set_options(context, SSL_OP_NO_TICKET | SSL_OP_NO_RENEGOTIATION);
  SSL_CTX_set_num_tickets(context, 0);
  SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
  SSL_CTX_set_mode(context, SSL_MODE_RELEASE_BUFFERS);
  SSL_CTX_set_alpn_select_cb(context, SelectProtocol, nullptr);
  SSL_CTX_set_default_passwd_cb(context, [](char*, int, int, void*) { return 0; });
}

absl::StatusOr<SslContext> LoadTlsFiles(const TlsFiles& files) {
  ERR_clear_error();
  SslContext context(SSL_CTX_new(TLS_server_method()), SSL_CTX_free);
  Configure(context.get());
  if (SSL_CTX_use_certificate_chain_file(context.get(), files.certificate.c_str()) != 1) {
    return Invalid(files.certificate, "is not a usable PEM certificate", OpenSslReason());
  }
  if (SSL_CTX_use_PrivateKey_file(context.get(), files.key.c_str(), SSL_FILETYPE_PEM) != 1 ||
      SSL_CTX_check_private_key(context.get()) != 1) {
    return Invalid(files.key, "is not the readable, unencrypted PEM key of ", files.certificate);
  }
  if (!files.client_ca.empty() &&
      SSL_CTX_load_verify_locations(context.get(), files.client_ca.c_str(), nullptr) != 1) {
    return Invalid(files.client_ca, "is not a readable PEM certificate");
  }
  return context;
}

}  // namespace

absl::Status TlsIdentity::Reload() {
  if (!enabled()) return absl::OkStatus();
  const std::shared_ptr<const Loaded> earlier = current();
  ASSIGN_OR_RETURN(TlsFiles pem, ReadTlsFiles(files_));
  if (earlier != nullptr && earlier->pem == pem) return absl::OkStatus();
  ASSIGN_OR_RETURN(SslContext context, LoadTlsFiles(files_));
  // What OpenSSL has just checked must be what was read.
  ASSIGN_OR_RETURN(const TlsFiles again, ReadTlsFiles(files_));
  if (again != pem) return Invalid(files_.certificate, "or its key changed while it was read");
  // A certificate that is out of date is better than none, and worse than one that is not.
  if (const absl::Status dates = CheckDates(files_.certificate, context); !dates.ok()) {
    if (earlier != nullptr && CheckDates(files_.certificate, earlier->context).ok()) return dates;
    spdlog::warn("{}", std::string(dates.message()));
  }
  if (earlier != nullptr) spdlog::info("reloaded {}", files_.certificate);
  const Lock lock(mutex_);
  current_ = std::make_shared<const Loaded>(Loaded{std::move(pem), std::move(context)});
  return absl::OkStatus();
}

std::shared_ptr<const TlsIdentity::Loaded> TlsIdentity::current() const {
  const Lock lock(mutex_);
  return current_;
}

void OfferProtocols(SSL& connection, bool http2) {
  // Each name follows its length.
  SSL_set_app_data(&connection, http2 ? "\2h2\10http/1.1" : "\10http/1.1");
}

}  // namespace banditd
