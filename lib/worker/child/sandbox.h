#pragma once

#include "absl/status/status.h"

namespace launchgate {

// Confines this process and its children: they die with their parent, gain no privileges, dump no
// core, open no network socket and trace no process. Call it before any thread starts.
absl::Status EnterSandbox();

// Makes this process the first to give way: to warm requests and tenants, and to the OOM killer.
void GiveWay();

}  // namespace launchgate
