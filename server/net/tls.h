#pragma once

#include <openssl/ssl.h>

#include <memory>
#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "server/base/mutex.h"

namespace banditd {

// Paths of PEM files. With no certificate there is no TLS.
struct TlsFiles {
  std::string certificate;
  std::string key;
  // If this is set, a client must present a certificate that one of these authorities signed.
  std::string client_ca;

  bool operator==(const TlsFiles&) const = default;
};

// What a server shows and trusts, on every port. It always holds a set of files that fit together.
// Thread-safe.
class TlsIdentity {
 public:
  using SslContext = std::unique_ptr<SSL_CTX, decltype(&SSL_CTX_free)>;

  struct Loaded {
    // The contents of the files, in place of their paths.
    TlsFiles pem;
    SslContext context;
  };

  explicit TlsIdentity(TlsFiles files) : files_(std::move(files)) {}

  bool enabled() const { return !files_.certificate.empty(); }
  bool verifies_clients() const { return !files_.client_ca.empty(); }

  // Loads the files if their contents differ. An error names the file at fault, and leaves the
  // earlier ones in use. Only one thread at a time may call it.
  absl::Status Reload();

  // It is null until a Reload() has succeeded.
  std::shared_ptr<const Loaded> current() const;

 private:
  const TlsFiles files_;
  mutable Mutex mutex_;
  std::shared_ptr<const Loaded> current_ ABSL_GUARDED_BY(mutex_);
};

// Lets a connection agree on HTTP/1.1, or also on HTTP/2, which is then preferred (ALPN).
void OfferProtocols(SSL& connection, bool http2);

}  // namespace banditd
