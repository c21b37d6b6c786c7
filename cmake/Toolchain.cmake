# Compiler settings.

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
# Prebuilt Abseil lacks symbols that code built without NDEBUG needs, so every build has it.
add_compile_definitions(NDEBUG)
set(CMAKE_CXX_FLAGS_RELEASE "-O2")
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
add_compile_options(-fno-semantic-interposition -fstack-protector-strong)
add_link_options(LINKER:--as-needed)

find_program(LAUNCHGATE_CCACHE ccache)
if(LAUNCHGATE_CCACHE)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${LAUNCHGATE_CCACHE})
endif()

if(LAUNCHGATE_SANITIZE STREQUAL "address")
  # The three checks left out keep Abseil's constexpr code from compiling.
  set(sanitize -fsanitize=address,undefined -fno-sanitize-recover=all
               -fno-sanitize=null,nonnull-attribute,returns-nonnull-attribute)
  # A section for each global only slows the linker.
  add_compile_options($<$<CXX_COMPILER_ID:Clang>:-fno-sanitize-address-globals-dead-stripping>)
elseif(LAUNCHGATE_SANITIZE STREQUAL "thread")
  set(sanitize -fsanitize=thread)
elseif(LAUNCHGATE_SANITIZE STREQUAL "fuzzer")
  set(sanitize -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all -O1)
elseif(LAUNCHGATE_SANITIZE)
  message(FATAL_ERROR "LAUNCHGATE_SANITIZE is address, thread or fuzzer, not ${LAUNCHGATE_SANITIZE}")
endif()
if(sanitize)
  set(CMAKE_CXX_FLAGS_RELEASE "-O0 -g1")
  add_compile_options(${sanitize} -DNDEBUG_SANITIZER)
  add_link_options(${sanitize})
endif()
