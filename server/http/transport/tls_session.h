#pragma once

#include <openssl/ssl.h>

#include <memory>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/strings/string_view.h"
#include "server/net/tls.h"

namespace banditd {

// The server's side of one TLS connection. It takes bytes and gives bytes, so that an idle
// connection holds no buffer. Not thread-safe.
class TlsSession {
 public:
  // `identity` must have a certificate.
  TlsSession(const TlsIdentity& identity, bool verifies_clients, bool offers_http2);
  TlsSession(const TlsSession&) = delete;
  TlsSession& operator=(const TlsSession&) = delete;

  // Gives `take` the text that the bytes complete. Returns false once the session has failed, or
  // the client has closed it.
  bool Decrypt(absl::string_view bytes, absl::FunctionRef<void(absl::string_view)> take);

  // Replaces text with all that is to be sent, which includes the handshake and alerts.
  void Encrypt(std::string& text);
  // Adds the notice that nothing more will be sent to the next Encrypt().
  void Shutdown();

  bool IsEstablished() const { return SSL_is_init_finished(ssl_.get()) == 1; }
  // The common name in the client's certificate, or "".
  std::string CertificateName() const;

 private:
  static const BIO_METHOD* BioMethod();

  std::unique_ptr<SSL, decltype(&SSL_free)> ssl_;
  absl::string_view input_;
  std::string output_;
};

}  // namespace banditd
