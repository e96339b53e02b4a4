#pragma once

#include "support/command.h"
#include "support/scratch.h"

namespace jobfit {

/// PEM files. Clients trust the certificate by taking it as their CA file.
struct Certificate {
  std::string certificate_file;
  std::string key_file;
};

/// Makes NAME.crt and NAME.key in the folder, self-signed and good for `hosts`.
inline Certificate make_certificate(const Scratch& folder, const std::string& name = "server",
                                    const std::string& hosts = "IP:127.0.0.1") {
  Certificate made = {folder.path(name + ".crt"), folder.path(name + ".key")};
  output_of(run_command({"openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt",
                         "ec_paramgen_curve:prime256v1", "-nodes", "-days", "2", "-subj",
                         "/CN=jobfit test " + name, "-addext", "subjectAltName=" + hosts, "-keyout",
                         made.key_file, "-out", made.certificate_file}));
  return made;
}

}  // namespace jobfit
