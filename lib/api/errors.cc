#include "lib/api/errors.h"

#include <cerrno>

#include "absl/strings/cord.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "lib/base/text.h"

namespace launchgate {
namespace {

constexpr std::string_view kDetailsUrl = "type.googleapis.com/launchgate.v1.ErrorDetails";

}  // namespace

std::optional<v1::ErrorDetails> DetailsOf(const absl::Status& status) {
  const std::optional<absl::Cord> payload = status.GetPayload(kDetailsUrl);
  v1::ErrorDetails details;
  if (!payload.has_value() || !details.ParseFromString(*payload)) return std::nullopt;
  return details;
}

absl::Status WithDetails(absl::Status status, const v1::ErrorDetails& details) {
  status.SetPayload(kDetailsUrl, details.SerializeAsCord());
  return status;
}

absl::Status WithLimit(absl::Status status, v1::Limit limit, uint64_t value, v1::Remedy remedy) {
  v1::ErrorDetails details;
  details.set_remedy(remedy);
  details.set_limit(limit);
  details.set_limit_value(value);
  return WithDetails(std::move(status), details);
}

// Clients of release 0.1.0 match the endings of this message and of the next, so keep them.
absl::Status OverloadedError(std::string_view why, v1::Limit limit, uint64_t value) {
  return WithLimit(absl::UnavailableError(absl::StrCat(why, "; try again")), limit, value,
                   v1::REMEDY_RETRY_LATER);
}

absl::Status MemoryFullError(uint64_t budget_bytes) {
  constexpr v1::Limit kLimit = v1::LIMIT_CALL_MEMORY_BYTES;
  return OverloadedError(absl::StrCat("the daemon has no memory for the request now, within its ",
                                      HumanBytes(budget_bytes), " (", FlagOf(kLimit), ")"),
                         kLimit, budget_bytes);
}

absl::Status StoppingError() { return OverloadedError("the daemon is stopping"); }

bool IsOverloaded(const absl::Status& status) {
  const std::optional<v1::ErrorDetails> details = DetailsOf(status);
  return details.has_value() && details->remedy() == v1::REMEDY_RETRY_LATER;
}

absl::Status StartError(int error, std::string_view what) {
  const absl::Status status = absl::ErrnoToStatus(error, what);
  const bool shortage = error == EMFILE || error == ENFILE || error == EAGAIN || error == ENOMEM;
  return shortage ? OverloadedError(status.message())
                  : absl::FailedPreconditionError(status.message());
}

absl::Status MissingModulesError(const std::set<std::string_view>& digests) {
  // A gRPC client takes 8 KiB of trailers, and each digest is in them three times: in the message,
  // in the copy of it that goes with the details, and in the details.
  constexpr int kMostListed = 24;
  v1::ErrorDetails details;
  details.set_remedy(v1::REMEDY_SEND_BYTES);
  for (const std::string_view digest : digests) {
    if (details.missing_digests_size() == kMostListed) break;
    details.add_missing_digests(digest);
  }
  const size_t unlisted = digests.size() - details.missing_digests_size();
  details.set_more_digests_missing(unlisted != 0);
  return WithDetails(absl::NotFoundError(absl::StrCat(
                         "send the bytes, which are not cached, of ",
                         absl::StrJoin(details.missing_digests(), " "),
                         unlisted != 0 ? absl::StrCat(" and ", unlisted, " more") : "")),
                     details);
}

std::string_view FlagOf(v1::Limit limit) {
  switch (limit) {
    case v1::LIMIT_MODULE_BYTES:
      return "--max-module-bytes";
    case v1::LIMIT_IMAGE_BYTES:
      return "--max-image-bytes";
    case v1::LIMIT_NAME_BYTES:
      return "--max-name-bytes";
    case v1::LIMIT_BATCH_ITEMS:
      return "--max-batch";
    case v1::LIMIT_QUEUE_JOBS:
      return "--max-queue-jobs";
    case v1::LIMIT_QUEUE_BYTES:
      return "--max-queue-bytes";
    case v1::LIMIT_WAITING_REQUESTS:
      return "--max-waiting-requests";
    case v1::LIMIT_WORKER_MEMORY_BYTES:
      return "--worker-memory-bytes";
    case v1::LIMIT_CALL_MEMORY_BYTES:
      return "--max-call-memory-bytes";
    case v1::LIMIT_UPLOAD_TIMEOUT:
      return "--upload-timeout-seconds";
    default:
      return "";
  }
}

absl::Status TooLargeError(std::string_view what, uint64_t bytes, v1::Limit limit, uint64_t value) {
  return WithLimit(
      absl::InvalidArgumentError(absl::StrCat(what, " is ", bytes, " bytes, over the limit of ",
                                              value, " (", FlagOf(limit), ")")),
      limit, value);
}

bool IsPastLimit(const absl::Status& status) {
  return absl::IsInvalidArgument(status) || absl::IsOutOfRange(status) ||
         absl::IsResourceExhausted(status);
}

v1::Error ToError(const absl::Status& status) {
  v1::Error error;
  error.set_code(status.raw_code());
  error.set_message(Printable(status.message()));
  if (const std::optional<absl::Cord> payload = status.GetPayload(kDetailsUrl)) {
    google::protobuf::Any* details = error.add_details();
    details->set_type_url(kDetailsUrl);
    details->set_value(std::string(*payload));
  }
  return error;
}

absl::Status ToStatus(const v1::Error& error) {
  absl::Status status(static_cast<absl::StatusCode>(error.code()), Printable(error.message()));
  for (const google::protobuf::Any& details : error.details()) {
    if (details.type_url() == kDetailsUrl)
      status.SetPayload(kDetailsUrl, absl::Cord(details.value()));
  }
  return status;
}

}  // namespace launchgate
