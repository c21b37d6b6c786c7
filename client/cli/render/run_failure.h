// One failed call of a traced job in words. Everything returned is printable.
#pragma once

#include <string>

#include "client/cli/render/terminal.h"
#include "launchgate/v1/run.pb.h"

namespace launchgate::cli {

// "once", "2 times"
std::string Times(uint64_t count);

// "libops.so", or "code loaded by libops.so".
std::string CodeSourceText(const v1::CodeSource& source, bool whole_path);

// "gemm<128> (libops.so)", or the function's name for a call about no code.
std::string CallSubject(const v1::TracedCall& call);

// A row for the problem, and one for its fix. `label` is that of the first.
void AddProblemRows(std::string_view label, const v1::Diagnosis& diagnosis, Table* rows);

// The whole explanation, and one line for a summary.
std::string FailureText(const v1::TracedCall& call);
std::string FailureLine(const v1::TracedCall& call);
// What to print while the job runs. A fault gets only a line, since pages of the job's errors
// follow.
std::string FailureNotice(const v1::TracedCall& call);

}  // namespace launchgate::cli
