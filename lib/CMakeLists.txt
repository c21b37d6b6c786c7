# Each library may use only those above it, and none of them gRPC.

launchgate_library(base
  SOURCES base/digest.cc base/file.cc base/json.cc base/text.cc
  LINKS launchgate::messages absl::statusor absl::strings absl::str_format absl::log
        utf8_range::utf8_validity OpenSSL::Crypto Threads::Threads)

launchgate_library(policy
  SOURCES policy/advice.cc policy/assess.cc policy/contract.cc policy/kernel_names.cc
          policy/launch.cc policy/model.cc policy/occupancy.cc policy/plan.cc policy/summary.cc
          policy/verdict.cc policy/violations.cc
  LINKS launchgate::base $<BUILD_LOCAL_INTERFACE:launchgate_cuda_headers>)
target_include_directories(launchgate_policy
  PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/policy/include>)
