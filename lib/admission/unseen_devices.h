#pragma once

#include "launchgate/worker/v1/worker.pb.h"
#include "lib/device/labels.h"

namespace launchgate {

// `listed` is a worker's reply to Enumerate.
UnseenDevices FindUnseenDevices(const worker::v1::Reply& listed);

}  // namespace launchgate
