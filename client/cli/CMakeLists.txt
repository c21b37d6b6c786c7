launchgate_program(launchgate
  SOURCES completion.cc launch_flags.cc main.cc
          commands/admit.cc commands/check.cc commands/common.cc commands/devices.cc
          commands/inspect.cc commands/place.cc commands/plan.cc commands/run.cc
          render/check_formats.cc render/check_page.cc render/devices.cc render/escape.cc
          render/gap_lines.cc render/gpu_notes.cc render/inspection.cc render/json.cc
          render/junit.cc render/launches.cc render/placement.cc render/plan.cc render/plan_page.cc
          render/progress.cc render/run.cc render/terminal.cc render/verdict.cc
  LINKS launchgate::kubernetes launchgate::run CLI11::CLI11 absl::log_initialize absl::log_globals nlohmann_json::nlohmann_json)
add_dependencies(launchgate launchgate_trace)
