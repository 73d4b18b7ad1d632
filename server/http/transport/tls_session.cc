#include "server/http/transport/tls_session.h"

#include <openssl/err.h>

#include <algorithm>
#include <array>
#include <utility>

namespace banditd {

// OpenSSL reads from `input_` and writes to `output_`.
const BIO_METHOD* TlsSession::BioMethod() {
  static const BIO_METHOD* const method = [] {
    BIO_METHOD* made = BIO_meth_new(BIO_TYPE_SOURCE_SINK, "banditd");
    BIO_meth_set_read_ex(made, [](BIO* bio, char* buffer, size_t room, size_t* size) {
      absl::string_view& input = static_cast<TlsSession*>(BIO_get_data(bio))->input_;
      *size = input.copy(buffer, room);
      input.remove_prefix(*size);
      BIO_clear_retry_flags(bio);
      if (*size == 0) BIO_set_retry_read(bio);
      return *size == 0 ? 0 : 1;
    });
    BIO_meth_set_write_ex(made, [](BIO* bio, const char* bytes, size_t size, size_t* written) {
      static_cast<TlsSession*>(BIO_get_data(bio))->output_.append(bytes, *written = size);
      return 1;
    });
    BIO_meth_set_ctrl(
        made, [](BIO*, int command, long, void*) { return command == BIO_CTRL_FLUSH ? 1L : 0L; });
    return made;
  }();
  return method;
}

TlsSession::TlsSession(const TlsIdentity& identity, bool verifies_clients, bool offers_http2)
    : ssl_(SSL_new(identity.current()->context.get()), SSL_free) {
  BIO* const bio = BIO_new(BioMethod());
  if (ssl_ == nullptr || bio == nullptr) throw std::bad_alloc();
  BIO_set_data(bio, this);
  BIO_set_init(bio, 1);
  SSL_set_bio(ssl_.get(), bio, bio);
  SSL_set_accept_state(ssl_.get());
  if (verifies_clients)
    SSL_set_verify(ssl_.get(), SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, nullptr);
  OfferProtocols(*ssl_, offers_http2);
}

bool TlsSession::Decrypt(absl::string_view bytes, absl::FunctionRef<void(absl::string_view)> take) {
  input_ = bytes;
  std::array<char, SSL3_RT_MAX_PLAIN_LENGTH> text;
  for (size_t size = 0;; take({text.data(), size})) {
    ERR_clear_error();
    if (SSL_read_ex(ssl_.get(), text.data(), text.size(), &size) != 1) break;
  }
  input_ = {};
  return SSL_get_error(ssl_.get(), 0) == SSL_ERROR_WANT_READ;
}

void TlsSession::Encrypt(std::string& text) {
  size_t written = 0;
  // A session that has failed sends only its alert.
  if (!text.empty()) SSL_write_ex(ssl_.get(), text.data(), text.size(), &written);
  text = std::exchange(output_, {});
}

void TlsSession::Shutdown() {
  if (IsEstablished()) SSL_shutdown(ssl_.get());
}

std::string TlsSession::CertificateName() const {
  const X509* certificate = SSL_get0_peer_certificate(ssl_.get());
  if (certificate == nullptr) return "";
  const X509_NAME* subject = X509_get_subject_name(certificate);
  const int index = X509_NAME_get_index_by_NID(subject, NID_commonName, -1);
  if (index < 0) return "";
  unsigned char* text = nullptr;
  const int size =
      ASN1_STRING_to_UTF8(&text, X509_NAME_ENTRY_get_data(X509_NAME_get_entry(subject, index)));
  std::string name(text, text + std::max(size, 0));
  OPENSSL_free(text);
  return name;
}

}  // namespace banditd
