# The kinds of target that the project has, and the headers that each one can see.

# launchgate_target_defaults(TARGET [HEADERS ...]) sets the warnings, and enforces the layers.
#
# The source tree is on no include path. Each target has a folder of links to the headers that lie
# beside its sources, and sees those of the libraries that it links. So an #include from any other
# layer does not compile. HEADERS are further globs, relative to the source tree.
function(launchgate_target_defaults name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "HEADERS")
  list(TRANSFORM arg_HEADERS PREPEND ${PROJECT_SOURCE_DIR}/ OUTPUT_VARIABLE globs)
  get_target_property(sources ${name} SOURCES)
  foreach(source IN LISTS sources)
    cmake_path(ABSOLUTE_PATH source)
    cmake_path(GET source PARENT_PATH folder)
    list(APPEND globs ${folder}/*.h ${folder}/*.inc)
  endforeach()
  list(REMOVE_DUPLICATES globs)
  file(GLOB headers CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} ${globs})
  set(links ${PROJECT_BINARY_DIR}/headers/${name})
  file(REMOVE_RECURSE ${links})
  foreach(header IN LISTS headers)
    cmake_path(GET header PARENT_PATH folder)
    file(MAKE_DIRECTORY ${links}/${folder})
    file(CREATE_LINK ${PROJECT_SOURCE_DIR}/${header} ${links}/${header} SYMBOLIC)
  endforeach()
  target_include_directories(${name} PUBLIC $<BUILD_INTERFACE:${links}>)

  target_compile_definitions(${name} PRIVATE LAUNCHGATE_VERSION="${PROJECT_VERSION}")
  target_compile_options(${name} PRIVATE -Wall -Wextra -Wno-missing-field-initializers)
  set_target_properties(${name} PROPERTIES COMPILE_WARNING_AS_ERROR ${PROJECT_IS_TOP_LEVEL})
endfunction()

# launchgate_library(NAME [NO_PROTOBUF] SOURCES GLOB... [HEADERS GLOB...] LINKS ...) makes
# launchgate_NAME, alias launchgate::NAME.
function(launchgate_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "NO_PROTOBUF" "" "SOURCES;HEADERS;LINKS")
  file(GLOB sources CONFIGURE_DEPENDS ${arg_SOURCES})
  add_library(launchgate_${name} STATIC ${sources})
  add_library(launchgate::${name} ALIAS launchgate_${name})
  set_target_properties(launchgate_${name} PROPERTIES EXPORT_NAME ${name})
  target_link_libraries(launchgate_${name} PUBLIC ${arg_LINKS})
  launchgate_target_defaults(launchgate_${name} HEADERS ${arg_HEADERS})
  if(NOT arg_NO_PROTOBUF)
    launchgate_compile_templates_once(launchgate_${name})
  endif()
endfunction()

# launchgate_program(NAME ...) takes the same arguments.
function(launchgate_program name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "NO_PROTOBUF" "" "SOURCES;HEADERS;LINKS")
  file(GLOB sources CONFIGURE_DEPENDS ${arg_SOURCES})
  add_executable(${name} ${sources})
  target_link_libraries(${name} PRIVATE ${arg_LINKS})
  launchgate_target_defaults(${name} HEADERS ${arg_HEADERS})
  if(NOT arg_NO_PROTOBUF)
    launchgate_compile_templates_once(${name})
  endif()
endfunction()
