launchgate_program(launchgate SOURCES *.cc commands/*.cc render/*.cc
  LINKS launchgate::kubernetes launchgate::run CLI11::CLI11 absl::log_initialize absl::log_globals
        nlohmann_json::nlohmann_json)
add_dependencies(launchgate launchgate_trace)
