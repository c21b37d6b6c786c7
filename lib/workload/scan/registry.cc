#include "lib/workload/scan/registry.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "lib/base/address.h"
#include "lib/base/argv.h"
#include "lib/base/file.h"
#include "lib/base/processor.h"
#include "lib/base/status.h"
#include "lib/base/text.h"

namespace launchgate {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kRegistry = "docker://";

std::string_view HostOf(std::string_view name) { return name.substr(0, name.find('/')); }

bool IsOnLoopback(std::string_view reference) {
  if (!absl::ConsumePrefix(&reference, kRegistry) || !absl::StrContains(reference, '/'))
    return false;
  const std::string host(HostOf(reference));
  return IsLoopback(ParseHostPort(host).value_or(HostPort{host}).host);
}

// skopeo refuses NAME:TAG@DIGEST, in which other tools ignore the tag.
std::string WithoutTagBeforeDigest(std::string reference) {
  const size_t digest = reference.find('@');
  const size_t tag = reference.find(':', reference.rfind('/'));
  return digest != std::string::npos && tag < digest ? reference.erase(tag, digest - tag)
                                                     : reference;
}

absl::Status RunSkopeo(std::vector<std::string> arguments, const fs::path& log) {
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&files, STDERR_FILENO, log.c_str(), O_WRONLY | O_CREAT, 0600);
  posix_spawn_file_actions_adddup2(&files, STDERR_FILENO, STDOUT_FILENO);
  pid_t pid = 0;
  const int error =
      posix_spawnp(&pid, "skopeo", &files, nullptr, MakeArgv(arguments).data(), environ);
  posix_spawn_file_actions_destroy(&files);
  if (error == ENOENT) {
    return absl::FailedPreconditionError(
        "fetching an image needs skopeo on PATH; or give the file that `docker save` writes");
  }
  int status = 0;
  if (error != 0 || TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) < 0) {
    return absl::ErrnoToStatus(error != 0 ? error : errno, "cannot run skopeo");
  }
  if (status == 0) return absl::OkStatus();
  return absl::UnavailableError(absl::StrCat(
      "skopeo failed: ", Printable(absl::StripAsciiWhitespace(ReadFile(log).value_or("")), 1000)));
}

}  // namespace

std::optional<std::string> ImageReference(const std::string& path) {
  if (std::error_code ignored; fs::exists(fs::symlink_status(path, ignored))) return std::nullopt;
  for (const std::string_view transport :
       {kRegistry, {"docker-daemon:"}, {"containers-storage:"}}) {
    if (path.starts_with(transport)) return path;
  }
  // Any less could be a mistyped path, which should not be sent to a registry.
  const std::string_view host = HostOf(path);
  const bool names_host = host == "localhost" || (host.find_first_of(".:") != std::string::npos &&
                                                  !host.starts_with('.') && !host.ends_with(':'));
  if (!names_host || path.find(':', path.rfind('/')) == std::string::npos) return std::nullopt;
  return absl::StrCat(kRegistry, path);
}

absl::StatusOr<std::unique_ptr<PulledImage>> PulledImage::Pull(const std::string& reference,
                                                               std::string_view processor) {
  std::string folder = TemporaryFolder() / "launchgate-XXXXXX";
  if (mkdtemp(folder.data()) == nullptr) {
    return absl::ErrnoToStatus(errno, absl::StrCat("cannot make ", folder, " ($TMPDIR)"));
  }
  std::unique_ptr<PulledImage> image(new PulledImage(folder));
  // The image is only read and never run, so no signature is asked for.
  std::vector<std::string> arguments = {"skopeo",
                                        "--insecure-policy",
                                        "--override-os=linux",
                                        "--override-arch=" + OciArchitecture(processor),
                                        "--tmpdir=" + folder,
                                        "copy",
                                        "--quiet",
                                        "--remove-signatures",
                                        "--dest-oci-accept-uncompressed-layers"};
  // As with Docker, a registry on this machine needs no TLS.
  if (IsOnLoopback(reference)) arguments.emplace_back("--src-tls-verify=false");
  arguments.push_back(WithoutTagBeforeDigest(reference));
  arguments.push_back("oci:" + image->layout().native());
  ABSL_RETURN_IF_ERROR(RunSkopeo(std::move(arguments), image->folder_ / "log"));
  return image;
}

PulledImage::~PulledImage() {
  std::error_code ignored;
  fs::remove_all(folder_, ignored);
}

}  // namespace launchgate
