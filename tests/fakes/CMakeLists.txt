# A libcuda.so.1 and a libnvidia-ml.so.1 for tests, in fakes/ of the build folder.

add_library(launchgate_fake_control OBJECT control.cc)
add_library(launchgate_fake_cuda SHARED cuda.cc compile.cc job_calls.cc occupancy.cc)
add_library(launchgate_fake_nvml SHARED nvml.cc)
target_link_libraries(launchgate_fake_control PRIVATE nlohmann_json::nlohmann_json)
foreach(target launchgate_fake_control launchgate_fake_cuda launchgate_fake_nvml)
  launchgate_target_defaults(${target})
  target_link_libraries(${target} PRIVATE launchgate_cuda_headers)
  # Python loads them too, which has no sanitiser.
  target_compile_options(${target} PRIVATE -fno-sanitize=all)
  target_link_options(${target} PRIVATE -fno-sanitize=all)
  set_target_properties(${target} PROPERTIES CXX_VISIBILITY_PRESET hidden SUFFIX .so.1
                        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/fakes)
endforeach()
target_link_libraries(launchgate_fake_cuda PRIVATE launchgate_fake_control launchgate::lz4
                      launchgate::zstd)
target_link_libraries(launchgate_fake_nvml PRIVATE launchgate_fake_control)
set_target_properties(launchgate_fake_cuda PROPERTIES OUTPUT_NAME cuda)
set_target_properties(launchgate_fake_nvml PROPERTIES OUTPUT_NAME nvidia-ml)
