# The prepared check behind a C ABI. It needs only libc and libm, and exports only check.h.
add_library(launchgate_check SHARED check.cc launch.cc)
add_library(launchgate::check ALIAS launchgate_check)
launchgate_target_defaults(launchgate_check)
target_include_directories(launchgate_check
  PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/client/include>)
target_link_libraries(launchgate_check PRIVATE launchgate::assess)
target_compile_options(launchgate_check PRIVATE -fno-exceptions)
target_link_options(launchgate_check PRIVATE LINKER:--gc-sections
                    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/check.map)
set_target_properties(launchgate_check PROPERTIES
  EXPORT_NAME check SOVERSION 1 LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/check.map
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
