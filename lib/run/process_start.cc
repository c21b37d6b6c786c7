#include "lib/run/process_start.h"

#include "lib/check/libcuda_fit.h"
#include "lib/run/start_problems.h"

namespace launchgate {

std::optional<FailedStart> ProcessStart::Take(const Message& message) {
  const trace::Record& record = message.record;
  setup_.Update(message);
  if (record.event == trace::Event::kFiles) return std::nullopt;
  moment_ = record.moment;
  if (std::exchange(tail_, message.tail) != message.tail) diagnoses_.clear();
  has_called_init_ |= record.event == trace::Event::kInit;
  if (record.result == CUDA_SUCCESS) return std::nullopt;
  // The stub does not even name its error.
  if (record.result == CUDA_ERROR_STUB_LIBRARY) {
    return Failure("cuInit", kStubLibrary.name, Diagnose(record.result));
  }
  return FailedStart{record, Diagnose(record.result)};
}

std::optional<FailedStart> ProcessStart::Finish(bool has_called_driver) {
  if (auto too_new = DiagnoseRuntimes(setup_, node_)) {
    return Failure("the CUDA runtime", "cudaErrorInsufficientDriver", *std::move(too_new));
  }
  if (setup_.is_stub && !has_called_init_) {
    return Failure("cuDriverGetVersion", kStubLibrary.name, Diagnose(CUDA_ERROR_STUB_LIBRARY));
  }
  if (has_called_driver || !setup_.libcuda_name.empty() || setup_.asked_names.empty()) {
    return std::nullopt;
  }
  auto missing = DiagnoseMissingDriver(setup_, node_);
  if (!missing.has_value()) return std::nullopt;
  return Failure("dlopen", "no libcuda", *std::move(missing));
}

const v1::Diagnosis& ProcessStart::Diagnose(CUresult error) {
  const auto [entry, is_new] = diagnoses_.try_emplace(error);
  if (is_new)
    entry->second = (IsMissingJit(error) ? DiagnoseJit : DiagnoseInit)(error, setup_, node_);
  return entry->second;
}

FailedStart ProcessStart::Failure(std::string_view function, std::string_view error,
                                  v1::Diagnosis diagnosis) const {
  // Any error will do for the result, since only the error's name is shown.
  trace::Record record{
      .event = trace::Event::kInit, .result = CUDA_ERROR_UNKNOWN, .moment = moment_};
  function.copy(record.call.data(), record.call.size() - 1);
  error.copy(record.error.data(), record.error.size() - 1);
  return {record, std::move(diagnosis)};
}

}  // namespace launchgate
