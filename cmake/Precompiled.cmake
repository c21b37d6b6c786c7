# Most of a plain build goes into the templates of Protobuf, Abseil and the standard library, again
# for each file. So their headers are precompiled, with the API's messages, and a target's files are
# compiled as one unit.

file(CONFIGURE OUTPUT precompiled.cc CONTENT "")
add_library(launchgate_precompiled OBJECT ${PROJECT_BINARY_DIR}/precompiled.cc)
target_link_libraries(launchgate_precompiled PRIVATE protobuf::libprotobuf)
target_include_directories(launchgate_precompiled SYSTEM PRIVATE ${PROJECT_BINARY_DIR}/proto)
add_dependencies(launchgate_precompiled launchgate_generate_messages)
target_precompile_headers(launchgate_precompiled PRIVATE
  <algorithm> <chrono> <condition_variable> <filesystem> <functional> <future> <map> <ranges> <set>
  <thread> <absl/container/flat_hash_set.h> <absl/status/status_macros.h> <absl/status/statusor.h>
  <absl/strings/str_format.h> <absl/strings/str_join.h> <absl/strings/str_split.h>
  <launchgate/v1/report.pb.h> <launchgate/v1/run.pb.h> <launchgate/worker/v1/worker.pb.h>)

function(launchgate_compile_templates_once name)
  set_target_properties(${name} PROPERTIES UNITY_BUILD ${LAUNCHGATE_UNITY} UNITY_BUILD_BATCH_SIZE 0)
  target_precompile_headers(${name} REUSE_FROM launchgate_precompiled)
  # GCC does not take a header made with -fPIC for code with -fPIE.
  target_compile_options(${name} PRIVATE -fPIC)
endfunction()
