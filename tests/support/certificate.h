#pragma once

#include "tests/support/process.h"

namespace banditd {

// Writes NAME.pem and NAME.key, for 127.0.0.1. The certificate signs itself.
inline void Certify(const TempDir& folder, const std::string& name) {
  MustRun({"openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256",
           "-nodes", "-subj", "/CN=" + name, "-addext", "subjectAltName=IP:127.0.0.1", "-keyout",
           folder / (name + ".key"), "-out", folder / (name + ".pem")});
}

}  // namespace banditd
