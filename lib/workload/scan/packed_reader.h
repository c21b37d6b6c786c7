// Reads the files within an archive, a compressed file or a file system's image.
#pragma once

#include <string>

#include "lib/module/file_kind.h"
#include "lib/workload/scan/content.h"

namespace launchgate {

// As ReadContent, for a file of such a kind. An error is that of the whole file, not of a member.
absl::Status ReadPacked(Input& input, FileKind kind, const std::string& path, int depth,
                        ScanContext& context, Content* content);

// Whether a file's name is that of an archive or an image.
bool HasArchiveName(std::string_view path);

}  // namespace launchgate
