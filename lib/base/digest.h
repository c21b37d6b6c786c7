#pragma once

#include <memory>
#include <string>
#include <string_view>

struct evp_md_ctx_st;

namespace launchgate {

// In lower-case hexadecimal.
std::string Sha256(std::string_view bytes);

// Works out a digest as container images write it, such as "sha256:HEX", piece by piece.
class Digester {
 public:
  // Takes the algorithm of another digest: SHA-512 if that names it, and otherwise SHA-256.
  explicit Digester(std::string_view like = "");

  Digester& Add(std::string_view bytes);
  // Call it once.
  std::string Finish();

 private:
  const bool is_sha512_;
  const std::shared_ptr<evp_md_ctx_st> context_;
};

}  // namespace launchgate
