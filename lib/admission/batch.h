#pragma once

#include "launchgate/v1/requests.pb.h"
#include "lib/admission/confirmer.h"
#include "lib/admission/encoded_message.h"
#include "lib/admission/request_modules.h"
#include "lib/admission/verdict_recorder.h"

namespace launchgate {

// Answers an AdmitBatch request with an AdmitBatchResponse. `modules` and `recorder` are new.
absl::Status AnswerBatch(const v1::AdmitBatchRequest& request, RequestModules& modules,
                         Confirmer& confirmer, VerdictRecorder& recorder, EncodedMessage* response);

}  // namespace launchgate
