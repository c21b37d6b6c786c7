# Each library may use only those above it, and none of them gRPC.

launchgate_library(base
  SOURCES base/address.cc base/digest.cc base/file.cc base/json.cc base/task_pool.cc
          base/text.cc base/text_file.cc
  LINKS launchgate::messages absl::statusor absl::status_macros absl::strings absl::str_format
        absl::log absl::check utf8_range::utf8_validity OpenSSL::Crypto Threads::Threads)

launchgate_library(api
  SOURCES api/devices.cc api/errors.cc api/module.cc
  LINKS launchgate::base absl::cord)
target_include_directories(launchgate_api
  PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/api/include>)

# The rules on plain structs. It needs no other library, and no heap.
launchgate_library(assess NO_PROTOBUF
  SOURCES policy/assess/assess.cc policy/assess/blob.cc policy/assess/contract.cc
          policy/assess/loading.cc policy/assess/model.cc policy/assess/occupancy.cc
          policy/assess/occupancy_table.cc policy/assess/prepared_model.cc policy/assess/scope.cc
  HEADERS lib/base/architectures.h lib/base/arithmetic.h
  LINKS $<BUILD_LOCAL_INTERFACE:launchgate_cuda_headers>)
target_include_directories(launchgate_assess
  PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/policy/include>)

launchgate_library(policy
  SOURCES policy/advice.cc policy/fixes.cc policy/image.cc policy/kernel_index.cc
          policy/kernel_names.cc policy/launch.cc
          policy/mender.cc policy/plan.cc policy/resolved_kernel.cc policy/summary.cc policy/verdict.cc
          policy/violations.cc policy/warnings.cc policy/wording_launch.cc policy/wording_module.cc
  LINKS launchgate::assess launchgate::base)

launchgate_library(module
  SOURCES module/analyse.cc module/code_image.cc module/compiler_log.cc module/cubin.cc
          module/demangle.cc module/elf.cc module/fatbin.cc module/file_kind.cc
          module/host_binary.cc module/machine_code.cc module/not_a_module.cc
          module/ptx.cc module/ptx_effects.cc
  LINKS launchgate::api launchgate::policy absl::flat_hash_map launchgate::elf launchgate::lz4
        launchgate::zstd)
# GCC's demangler goes into the library, so that a program which links that needs no libiberty.
add_custom_command(OUTPUT cp-demangle.o VERBATIM
  COMMAND ${CMAKE_AR} x ${LAUNCHGATE_IBERTY} cp-demangle.o)
target_sources(launchgate_module PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/cp-demangle.o)

# Apart from the parsers, so that only the worker program has NVIDIA's compiler in it.
launchgate_library(ptxas
  SOURCES module/ptxas.cc module/ptxas_run.cc
  LINKS launchgate::module launchgate_cuda_headers ${LAUNCHGATE_NVPTXCOMPILER})

launchgate_library(device
  SOURCES device/caps.cc device/profiles.cc LINKS launchgate::base)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS device/builtin_profiles.txtpb)
file(READ device/builtin_profiles.txtpb profiles)
file(CONFIGURE OUTPUT builtin_profiles.inc CONTENT "R\"pb(@profiles@)pb\"" @ONLY)
target_include_directories(launchgate_device PRIVATE ${CMAKE_CURRENT_BINARY_DIR})

# The daemon links it, so it reads no code.
launchgate_library(workload_rules
  SOURCES check/brief.cc check/check.cc check/coverage.cc check/device_rules.cc
          check/driver_need.cc check/forward_compatibility.cc check/gaps.cc
          check/host_code.cc check/known_libraries.cc check/members.cc check/part_check.cc
          check/part_index.cc check/recorded_part.cc check/roles.cc check/triton_launch.cc
          check/validate.cc
  LINKS launchgate::policy launchgate::device absl::node_hash_map)

# It reaches the core or a daemon through the Backend interface, and so links neither.
launchgate_library(workload
  SOURCES workload/baseline.cc workload/batch_file.cc workload/binary_file.cc
          workload/check_workload.cc workload/compiler_facts.cc workload/evaluate.cc
          workload/evaluate_facts.cc workload/kernel_list.cc workload/kernel_location.cc
          workload/launch_fields.cc workload/workload.cc
          workload/scan/archive_reader.cc workload/scan/budget.cc workload/scan/buffer_pool.cc
          workload/scan/code_image_facts.cc workload/scan/code_reader.cc workload/scan/collector.cc
          workload/scan/container_image.cc workload/scan/file_reader.cc
          workload/scan/folder_reader.cc workload/scan/input.cc workload/scan/kernel_table.cc
          workload/scan/linked_libraries.cc workload/scan/read_ahead.cc workload/scan/registry.cc
          workload/scan/saved_workload.cc workload/scan/scan.cc workload/scan/triton_metadata.cc
  LINKS launchgate::module launchgate::workload_rules launchgate::archive
        $<BUILD_LOCAL_INTERFACE:nlohmann_json::nlohmann_json>)
target_include_directories(launchgate_workload
  PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/workload/include>)

launchgate_library(cuda
  SOURCES cuda/context.cc cuda/driver.cc cuda/jit.cc cuda/loaded_modules.cc cuda/nvml.cc
          cuda/probe.cc
  LINKS launchgate::module launchgate_cuda_headers ${CMAKE_DL_LIBS})

launchgate_library(worker
  SOURCES worker/frames.cc worker/host.cc worker/pool.cc worker/process.cc
          worker/process_group.cc worker/quota.cc
  LINKS launchgate::api absl::flat_hash_map)

# Unlike the worker program, it links neither the driver's table nor the module parsers.
launchgate_library(admission
  SOURCES admission/admission.cc admission/batch.cc admission/byte_store.cc admission/call_log.cc
          admission/compile_scheduler.cc admission/compiler_id.cc admission/confirmer.cc
          admission/decision_log.cc admission/encoded_message.cc admission/live_gpu.cc
          admission/registry.cc
          admission/request_modules.cc admission/responder.cc admission/tenant_stats.cc
          admission/verdict_recorder.cc admission/workload_limits.cc
  LINKS launchgate::workload_rules launchgate::worker)

# It takes no more of lib/cuda than what turns the driver's figures into capabilities.
launchgate_library(run
  SOURCES run/audit.cc run/code.cc run/code_store.cc run/kernel.cc run/ledger.cc run/monitor.cc
          run/receiver.cc run/recording.cc run/risks.cc run/signal_relay.cc run/supervisor.cc
          run/traced_process.cc
  HEADERS lib/admission/compile_task.h lib/admission/options.h lib/trace/records.h
  LINKS launchgate::workload launchgate::cuda launchgate::worker)

launchgate_program(launchgate-worker
  SOURCES worker/child/device_worker.cc worker/child/main.cc worker/child/sandbox.cc
  LINKS launchgate::cuda launchgate::ptxas launchgate::device launchgate::worker)

# What `launchgate run` preloads into a job. It needs only libc, also in a sanitised build.
add_library(launchgate_trace MODULE trace/channel.cc trace/image.cc trace/interpose.cc
            trace/launch_table.cc trace/queries.cc trace/recorder.cc trace/runtime.cc
            trace/symbols.cc)
launchgate_target_defaults(launchgate_trace HEADERS lib/cuda/attributes.h)
target_link_libraries(launchgate_trace PRIVATE launchgate_cuda_headers)
target_compile_options(launchgate_trace PRIVATE -O2 -fno-exceptions -fno-rtti -fno-sanitize=all)
target_link_options(launchgate_trace PRIVATE -nostdlib++ -static-libgcc -fno-sanitize=all
                    LINKER:--no-undefined LINKER:-z,nodelete
                    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/trace/runtime.map)
set_target_properties(launchgate_trace PROPERTIES
  CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/libexec/launchgate)
