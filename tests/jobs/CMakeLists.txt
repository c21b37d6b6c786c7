# What the tests of `launchgate run` trace, in jobs/ of the build folder.

launchgate_program(linked_job NO_PROTOBUF
  SOURCES linked_job.cc LINKS launchgate_fake_cuda launchgate_cuda_headers)
set_target_properties(linked_job PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/jobs)
# GCC's ASan is a shared library, which refuses to come after a preloaded one unless told to.
if(NOT LAUNCHGATE_SANITIZE)
  target_compile_options(linked_job PRIVATE -fsanitize=address)
  target_link_options(linked_job PRIVATE -fsanitize=address)
endif()

# Python loads these, which has no sanitiser.
function(job_library name source)
  add_library(${name} SHARED ${source})
  launchgate_target_defaults(${name})
  target_link_libraries(${name} PRIVATE launchgate_cuda_headers ${ARGN})
  target_compile_options(${name} PRIVATE -fno-sanitize=all)
  target_link_options(${name} PRIVATE -fno-sanitize=all)
  set_target_properties(${name} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/jobs)
endfunction()

job_library(other_preload other_preload.cc)
foreach(copy a b)
  job_library(cudart-${copy} runtime.cc launchgate_fake_cuda)
  target_link_options(cudart-${copy} PRIVATE
                      LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/runtime.map)
  job_library(extension_${copy} extension.cc cudart-${copy})
endforeach()
