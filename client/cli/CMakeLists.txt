launchgate_program(launchgate
  SOURCES admit.cc batch.cc completion.cc devices.cc inspect.cc kubernetes.cc launch_fields.cc
          library.cc library_file.cc main.cc place.cc plan.cc plan_page.cc report.cc session.cc
          terminal.cc triton.cc verdict_text.cc work.cc
  LINKS launchgate::client launchgate::place launchgate::module CLI11::CLI11
        nlohmann_json::nlohmann_json yaml-cpp::yaml-cpp)
