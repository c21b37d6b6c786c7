// The command line. This is the only file that includes CLI11.

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include "absl/log/globals.h"
#include "absl/log/initialize.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "client/cli/commands/commands.h"
#include "client/cli/completion.h"
#include "client/cli/launch_flags.h"
#include "client/cli/render/terminal.h"
#include "lib/base/fatal_errors.h"
#include "lib/base/text.h"
#include "lib/workload/launch_fields.h"

namespace launchgate::cli {
namespace {

constexpr int kNoAnswer = 2;
constexpr const char* kWorkloadHelp =
    "A module, program, library, folder, wheel, conda package, tarball, image or saved workload; "
    "docker://NAME:TAG; or rootfs:FOLDER";

int Fail(std::string_view message) {
  PrintToStderr(absl::StrCat("launchgate: ", Printable(message), "\n"));
  return kNoAnswer;
}

CLI::Option* AddList(CLI::App* app, const std::string& flag, std::vector<std::string>* list,
                     const std::string& help) {
  return app->add_option(flag, *list, help)->allow_extra_args(false)->delimiter(',');
}

std::chrono::milliseconds Milliseconds(double seconds) {
  return std::chrono::ceil<std::chrono::milliseconds>(std::chrono::duration<double>(seconds));
}

std::string CheckSeconds(const std::string& text) {
  constexpr double kLongestTimeoutSeconds = 1e6;
  const double seconds = std::strtod(text.c_str(), nullptr);
  return seconds > 0 && seconds <= kLongestTimeoutSeconds ? "" : "give seconds, above 0";
}

void AddDaemonFlags(CLI::App* app, Options* options) {
  ClientOptions& client = options->client;
  app->add_option("--timeout", options->timeout_seconds, "For each request; for place, for all")
      ->option_text("SECONDS")
      ->check(CheckSeconds);
  app->add_flag("--tls", client.tls, "Use TLS over TCP, with the system's roots by default");
  app->add_option("--tls-ca", client.tls_ca, "Roots to trust")->option_text("FILE");
  app->add_option("--tls-cert", client.tls_cert, "A client certificate")->option_text("FILE");
  app->add_option("--tls-key", client.tls_key, "Its key")->option_text("FILE");
  app->add_option("--tls-server-name", client.tls_server_name, "The name in the certificate")
      ->option_text("NAME");
  app->add_option(
         "--tenant", options->client.tenant,
         "Whose job it is, for the daemon's log and metrics; by default $LAUNCHGATE_TENANT")
      ->option_text("NAME");
  app->add_option("--job", options->client.job, "Which job; by default $LAUNCHGATE_JOB")
      ->option_text("NAME");
}

void AddTransportFlags(CLI::App* app, Options* options) {
  AddDaemonFlags(app, options);
  app->add_option("--ptxas", options->local.ptxas,
                  "A ptxas to use on a profile, in place of the built-in one")
      ->option_text("PATH");
  app->add_flag("--json", options->json, "Print JSON, one object a line");
}

void AddCommonFlags(CLI::App* app, Options* options) {
  app->add_option("--server", options->server,
                  absl::StrCat("The daemon; by default $LAUNCHGATE_SERVER, or ", kDefaultAddress))
      ->option_text("ADDRESS");
  AddList(app, "--profile", &options->profiles, "Use no daemon, but these profiles")
      ->option_text("NAME|FILE|all");
  app->add_option("--device", options->device, "By default the first, or all of several profiles")
      ->option_text("UUID|ORDINAL|all");
  AddTransportFlags(app, options);
}

void AddLaunchFlag(CLI::App* app, const LaunchField& field, v1::Launch* launch) {
  std::string flag = "--" + absl::StrReplaceAll(field.key, {{"_", "-"}, {".", "-"}});
  if (IsThreshold(field)) flag += absl::StrReplaceAll("," + flag, {{"--contract-", "--"}});
  const auto set = [launch, key = field.key](const std::string& text) {
    const absl::Status status = SetLaunchField(key, {text}, launch);
    if (!status.ok()) throw CLI::ValidationError(std::string(status.message()));
  };
  const std::string help(field.help);
  CLI::Option* option = field.placeholder.empty()
                            ? app->add_flag_function(
                                  flag, [set](int64_t on) { set(on > 0 ? "1" : "0"); }, help)
                            : app->add_option_function<std::string>(flag, set, help)
                                  ->option_text(std::string(field.placeholder));
  option->group(field.key.starts_with("contract.") ? "CONTRACT" : "LAUNCH");
}

void AddLaunchFlags(CLI::App* app, Options* options) {
  for (const LaunchField& field : LaunchFields()) AddLaunchFlag(app, field, &options->launch);
}

// Only those of these keys, and the thresholds if asked.
void AddSomeLaunchFlags(CLI::App* app, std::initializer_list<std::string_view> keys,
                        bool thresholds, Options* options) {
  for (const LaunchField& field : LaunchFields()) {
    if (std::ranges::count(keys, field.key) != 0 || (thresholds && IsThreshold(field))) {
      AddLaunchFlag(app, field, &options->launch);
    }
  }
}

CLI::Option* AddPaths(CLI::App* app, const std::string& name, const std::string& help,
                      Options* options) {
  return app->add_option(name, options->paths, help)->option_text(" ");
}

CLI::Option* AddOnePath(CLI::App* app, const std::string& name, const std::string& help,
                        Options* options) {
  const auto set = [options](const std::string& path) { options->paths = {path}; };
  return app->add_option_function<std::string>(name, set, help)->option_text(" ");
}

CLI::Option* AddRepeated(CLI::App* app, const char* flag, std::vector<std::string>* values,
                         const char* help, const char* placeholder = "GLOB") {
  const auto add = [values](const std::string& value) { values->push_back(value); };
  return app->add_option_function<std::string>(flag, add, help)
      ->trigger_on_parse()
      ->option_text(placeholder);
}

void AddPartFlags(CLI::App* app, Options* options) {
  AddRepeated(app, "--ignore", &options->ignore, "Leave out the parts of such a path")
      ->group("PARTS");
  AddRepeated(app, "--ignore-kernel", &options->ignore_kernels,
              "Leave out the kernels of such a name")
      ->group("PARTS");
  AddRepeated(app, "--require", &options->require, "Reject if such a part is rejected")
      ->group("PARTS");
  app->add_flag("--strict", options->strict, "Reject for any gap")->group("PARTS");
  app->add_option("--processor", options->processor, "The host's, in place of what the GPU says")
      ->check(CLI::IsMember({"x86_64", "aarch64", "ppc64le"}))
      ->option_text("x86_64|aarch64")
      ->group("PARTS");
}

void AddBytes(CLI::App* app, const char* flag, uint64_t* bytes, std::string_view help) {
  app->add_option(flag, *bytes, absl::StrCat(help, "; by default ", HumanBytes(*bytes)))
      ->transform(CLI::AsSizeValue(/*kb_is_1000=*/false))
      ->option_text("BYTES");
}

void AddImageFlags(CLI::App* app, Options* options) {
  const std::string usual_group = app->option_defaults()->get_group();
  app->option_defaults()->group("IMAGES");
  const auto set_runtime = [options](const std::string& name) {
    if (!v1::ContainerRuntime_Parse("CONTAINER_RUNTIME_" + absl::AsciiStrToUpper(name),
                                    &options->runtime)) {
      throw CLI::ValidationError("--runtime takes legacy, cdi, gke, enroot or apptainer");
    }
  };
  app->add_option_function<std::string>(
         "--runtime", set_runtime, "What starts the image: legacy, cdi, gke, enroot or apptainer")
      ->option_text("NAME");
  AddRepeated(app, "--env", &options->environment, "A variable that the container is started with",
              "NAME=VALUE");
  PullOptions* pull = &options->pull;
  app->add_option("--authfile", pull->auth_file, "Registry logins, as in Docker's config.json")
      ->option_text("FILE");
  app->add_option("--registry-ca", pull->ca, "The authorities to trust for a registry")
      ->option_text("FILE|FOLDER");
  const auto set_timeout = [pull](double seconds) { pull->timeout = Milliseconds(seconds); };
  app->add_option_function<double>("--pull-timeout", set_timeout,
                                   "For each image; by default an hour")
      ->option_text("SECONDS")
      ->check(CheckSeconds);
  AddBytes(app, "--max-pull-bytes", &pull->max_bytes, "For each image");
  app->add_option("--cache-dir", options->cache.folder, "Keep the facts of layers here")
      ->check([](const std::string& folder) {
        return std::string(PrepareLayerCache(folder).message());
      })
      ->option_text("FOLDER");
  app->add_flag("--no-cache", options->no_cache, "Read every layer, and keep nothing");
  AddBytes(app, "--max-cache-bytes", &options->cache.max_bytes, "The cache's size");
  app->option_defaults()->group(usual_group);
}

void AddSiteFlag(CLI::App* app, Options* options) {
  app->add_option("--site", options->site, "The fleet's kinds of node, each with its own driver")
      ->option_text("FILE");
}

void AddCheckFlags(CLI::App* app, Options* options) {
  app->get_option("--server")
      ->description(
          "The daemon. With no --server, --profile, --site or --device, only say what the files "
          "hold and need");
  AddSiteFlag(app, options);
  AddPaths(app, "path", kWorkloadHelp, options)->required();
  app->add_flag("--compile", options->compile, "Compile the PTX that needs the JIT (slow)");
  app->add_flag("--verbose", options->verbose, "List every part, gap and kernel");
  const auto add_file = [&](const char* flag, std::string* file, const char* help) {
    app->add_option(flag, *file, help)->option_text("FILE");
  };
  add_file("--save", &options->save, "Write the workload's facts, with no code");
  add_file("--baseline", &options->baseline, "Reject what is worse than in this saved workload");
  app->add_flag("--only-named", options->only_named,
                "Compare with the baseline only on the named GPUs and driver");
  AddRepeated(app, "--accept", &options->accept,
              "Accept the regressions of this kind, GPU or kernel");
  add_file("--markdown", &options->markdown, "Also write Markdown; - is standard output");
  add_file("--junit", &options->junit, "Also write JUnit XML; - is standard output");
  AddPartFlags(app, options);
  AddImageFlags(app, options);
  AddSomeLaunchFlags(app, {"kernel", "block", "driver_cuda_version"}, /*thresholds=*/true, options);
}

void AddJobFlags(CLI::App* app, Options* options) {
  app->add_option("--batch", options->batch, "One JSON launch a line; - is standard input")
      ->option_text("FILE");
  AddPartFlags(app, options);
  AddImageFlags(app, options);
  AddLaunchFlags(app, options);
}

void AddPlaceFlags(CLI::App* app, Options* options) {
  AddList(app, "--node", &options->nodes, "A daemon to ask")->option_text("ADDRESS");
  app->add_option("--nodes-file", options->nodes_file, "One address a line")->option_text("FILE");
  AddList(app, "--dns", &options->dns, "Ask every address of this name")->option_text("NAME:PORT");
  AddList(app, "--pool", &options->pools, "A profile that stands for a pool with no node up")
      ->option_text("NAME|FILE|all");
  AddSiteFlag(app, options);
  app->add_option("--node-list", options->node_list, "What `kubectl get nodes -o json` prints")
      ->option_text("FILE");
  app->add_flag("--each", options->each, "Judge each path alone; the worst decides");
  app->add_flag("--affinity", options->affinity, "Print a pod's affinity");
  app->add_option("--manifest", options->manifest,
                  "Print this YAML with the affinity added; with no path, for its own images")
      ->option_text("FILE");
  const auto set_labels = [options](const std::string& name) {
    options->labels = name == "cluster" ? LabelSet::kCluster : LabelSet::kLaunchgate;
  };
  app->add_option_function<std::string>(
         "--labels", set_labels,
         "Select by the daemon's labels or, as with --site and --node-list, by the cluster's own")
      ->check(CLI::IsMember({"launchgate", "cluster"}))
      ->option_text("launchgate|cluster");
  app->add_flag("--slurm", options->slurm, "Print the value of sbatch's --constraint");
  app->add_option("--constraint", options->constraint, "Your own constraint, to join with it")
      ->option_text("FEATURES");
  app->add_flag("--dra", options->dra, "Print a CEL selector for NVIDIA's DRA driver");
  app->add_flag("--allow-unknown", options->allow_unknown,
                "Also select the nodes that are unknown, but prefer the others");
  AddTransportFlags(app, options);
  AddPaths(app, "path", absl::StrCat(kWorkloadHelp, ". Also a program on PATH"), options);
  AddJobFlags(app, options);
}

void AddNodeLabels(CLI::App* app, const char* flag, Supposition::Labels* labels, const char* help) {
  const auto add = [flag, labels](const std::string& text) {
    const size_t equals = text.find('=');
    if (equals == std::string::npos)
      throw CLI::ValidationError(absl::StrCat(flag, " takes KEY=VALUE"));
    labels->emplace_back(text.substr(0, equals), text.substr(equals + 1));
  };
  app->add_option_function<std::string>(flag, add, help)
      ->trigger_on_parse()
      ->option_text("KEY=VALUE");
}

void AddAuditFlags(CLI::App* app, Options* options) {
  app->footer(
      "Exit status: 0 all run, 1 some would fail or have no node, 2 bad usage, 3 some unknown.");
  AddOnePath(app, "file", "What `kubectl get pods,nodes -A -o json` prints; - is standard input",
             options)
      ->required();
  AddSiteFlag(app, options);
  Supposition& supposition = options->supposition;
  app->add_option("--driver,--driver-cuda-version", supposition.driver, "Suppose this driver")
      ->option_text("VERSION");
  AddNodeLabels(app, "--on", &supposition.on, "Suppose the driver only on nodes with this label");
  AddNodeLabels(app, "--without", &supposition.without,
                "Suppose that the nodes with this label are gone");
  app->add_flag("--json", options->json, "Print JSON, one object a line");
  AddPartFlags(app, options);
  AddImageFlags(app, options);
}

void AddRunFlags(CLI::App* app, Options* options) {
  app->footer("Exit status: the job's; 2 bad usage, 126 or 127 the command cannot be run.");
  app->positionals_at_end()
      ->add_option("command", options->command, "The job, best after --")
      ->option_text("COMMAND [ARGUMENT...]")
      ->required();
  app->add_option("--save", options->save, "Write the kernels and launches that the job used")
      ->option_text("FILE");
  app->add_option("--report", options->report, "Write all of the summary as JSON")
      ->option_text("FILE");
  app->add_flag("--verbose", options->verbose, "Also say how many verdicts matched the driver's");
  app->add_option("--server", options->server, "Also tell this daemon of failures")
      ->option_text("ADDRESS");
  AddDaemonFlags(app, options);
}

std::vector<CommandFlags> FlagsByCommand(const CLI::App& app) {
  std::vector<CommandFlags> commands;
  for (const CLI::App* command : app.get_subcommands({})) {
    commands.push_back({command->get_name(), {}});
    for (const CLI::Option* option : command->get_options()) {
      for (const std::string& name : option->get_lnames()) {
        commands.back().flags.push_back("--" + name);
      }
    }
  }
  return commands;
}

// In reverse order, as CLI11 takes them, and with --shared_opt_in spelled --shared-opt-in.
std::vector<std::string> Arguments(int argc, char** argv) {
  std::vector<std::string> arguments(argv + 1, argv + argc);
  for (std::string& argument : arguments) {
    if (argument == "--") break;
    if (!argument.starts_with("--")) continue;
    std::replace(argument.begin(), std::ranges::find(argument, '='), '_', '-');
  }
  std::ranges::reverse(arguments);
  return arguments;
}

// `sbatch -C "$(launchgate place --slurm ...)"` must fail when the command does, also for bad
// usage.
void PrintFailedConstraint(const std::vector<std::string_view>& arguments) {
  if (std::ranges::count(arguments, "place") != 0 &&
      std::ranges::count(arguments, "--slurm") != 0) {
    Print(absl::StrCat(kNoFittingNode, "\n"));
  }
}

int Main(int argc, char** argv) {
  CLI::App app("Tells whether a CUDA kernel will launch, and what to change if not.", "launchgate");
  app.set_version_flag("--version", "launchgate " LAUNCHGATE_VERSION);
  app.footer(
      "Exit status: 0 all admitted, 1 some rejected, 2 bad usage or no answer, 3 some unknown.");
  app.require_subcommand(0, 1);
  Options options;
  options.client.tenant = absl::NullSafeStringView(std::getenv("LAUNCHGATE_TENANT"));
  options.client.job = absl::NullSafeStringView(std::getenv("LAUNCHGATE_JOB"));
  AddCommonFlags(&app, &options);

  using Runner = absl::StatusOr<int> (*)(const Options&);
  Runner run = nullptr;
  const auto add_command = [&](const char* name, const char* help, Runner runner) {
    return app.add_subcommand(name, help)->callback([&run, runner] { run = runner; });
  };
  const auto add_gpu_command = [&](const char* name, const char* help, Runner runner) {
    CLI::App* added = add_command(name, help, runner);
    AddCommonFlags(added, &options);
    return added;
  };

  AddCheckFlags(
      add_gpu_command("check", "Will this wheel, environment, build or image run?", RunCheck),
      &options);
  CLI::App* job = add_command("run", "Run a job, and explain its CUDA failures", RunJob);
  AddRunFlags(job, &options);
  CLI::App* admit = add_gpu_command("admit", "Will these launches succeed?", RunAdmit);
  AddOnePath(admit, "path", kWorkloadHelp, &options);
  AddJobFlags(admit, &options);
  CLI::App* inspect = add_gpu_command("inspect", "List targets and kernels", RunInspect);
  AddOnePath(inspect, "module", kWorkloadHelp, &options)->required();
  AddImageFlags(inspect, &options);
  AddSomeLaunchFlags(inspect, {"kernel", "driver_cuda_version"}, /*thresholds=*/false, &options);
  CLI::App* plan = add_gpu_command("plan", "Show what a kernel can ask of a GPU", RunPlan);
  AddOnePath(plan, "module", "PTX, a cubin, a fatbin, a program or a library", &options)
      ->required();
  plan->add_option("--html", options.html, "Also write a web page")->option_text("FILE");
  AddLaunchFlags(plan, &options);
  AddPlaceFlags(add_command("place", "Where in the fleet does this job run?", RunPlace), &options);
  AddAuditFlags(
      add_command("audit", "Do a cluster's images run on the nodes that they may use?", RunAudit),
      &options);
  CLI::App* draft = add_command("draft-site", "Draft a site file from Slurm's nodes", RunDraftSite);
  AddOnePath(draft, "file", "What `scontrol show nodes` prints; by default standard input",
             &options);
  draft
      ->add_option("--driver", options.supposition.driver,
                   "The nodes' driver, as nvidia-smi shows it")
      ->option_text("VERSION");
  add_gpu_command("devices", "List the GPUs; with --json, save them as a profile", RunDevices);
  add_command("profiles", "List the built-in profiles", RunProfiles)
      ->add_flag("--json", options.json, "Print JSON");
  add_gpu_command("health", "Exit with 0 if the daemon serves, and 1 if not", RunHealth)
      ->add_option("--service", options.service, "liveness, or a GPU's UUID")
      ->option_text("NAME");
  add_gpu_command("drain", "Have the daemon close every driver handle", RunDrain);
  add_gpu_command("resume", "Have the daemon probe its GPUs afresh", RunResume);
  std::string shell;
  add_command("completion", "Print a shell's completion script", nullptr)
      ->add_option("shell", shell)
      ->required()
      ->check(CLI::IsMember({"bash", "zsh"}));

  try {
    app.parse(Arguments(argc, argv));
  } catch (const CLI::Success& help) {
    return app.exit(help);
  } catch (const CLI::Error& error) {
    return Fail(absl::StrCat(absl::StripPrefix(error.what(), "launchgate: "), " (see --help)"));
  }
  // The job's arguments as they were given: the parser rewrites some, such as "[a,b]".
  const auto words = std::ranges::count(job->parse_order(), job->get_option("command"));
  options.command.assign(argv + argc - words, argv + argc);
  if (!shell.empty()) {
    Print(CompletionScript(shell, FlagsByCommand(app)));
    return 0;
  }
  if (run == nullptr) {
    PrintToStderr(app.help());
    return kNoAnswer;
  }
  if (options.timeout_seconds.has_value()) {
    options.client.timeout = Milliseconds(*options.timeout_seconds);
    options.local.timeout = options.client.timeout;
  }
  const absl::StatusOr<int> status = run(options);
  if (!status.ok()) return Fail(status.status().message());
  if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) return Fail("cannot write the output");
  return *status;
}

}  // namespace
}  // namespace launchgate::cli

int main(int argc, char** argv) {
  // Whatever gRPC or the core would log is in an error or a verdict, in better words.
  absl::InitializeLog();
  absl::SetStderrThreshold(std::getenv("GRPC_VERBOSITY") != nullptr
                               ? absl::LogSeverityAtLeast::kInfo
                               : absl::LogSeverityAtLeast::kInfinity);
  launchgate::ExitOnFatalErrors("launchgate", launchgate::cli::kNoAnswer);
  const int status = launchgate::cli::Main(argc, argv);
  if (status == launchgate::cli::kNoAnswer)
    launchgate::cli::PrintFailedConstraint({argv, argv + argc});
  return status;
}
