"""A real Slurm cluster on loopback: slurmctld, and a slurmd for each node."""

import contextlib
import itertools
import os
import re
import secrets
import shutil

from harness import BIN, ROOT, environment, wait_until
from shipping import gcc
from tools import attempt, free_ports, server

SETTINGS = """
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmctldPort={port}
SlurmUser=root
AuthInfo=socket={folder}/munge.sock
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool-%n
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/%n.pid
ProctrackType=proctrack/pgid
TaskPlugin=task/none
SelectType=select/cons_tres
SchedulerParameters=batch_sched_delay=0
SlurmdParameters=config_overrides
MpiDefault=none
MailProg=/bin/true
ReturnToService=2
GresTypes=gpu
CliFilterPlugins=lua
PartitionName=all Nodes=ALL Default=YES State=UP
"""
# A SPANK plugin that has Pyxis's name and its flag for an image, and starts no container.
PYXIS = """
const char plugin_name[] = "pyxis", plugin_type[] = "spank";
const unsigned plugin_version = %d, spank_plugin_version = 1;
struct { const char *name, *argument, *usage; int has_argument, value; void *callback; } image =
    {"container-image", "IMAGE", "", 1};
int spank_option_register(void *, void *);
int slurm_spank_init(void *spank) { return spank_option_register(spank, &image); }
"""


class Slurm:
    def __init__(self, folder):
        self.folder = folder
        self.variables = {
            "SLURM_CONF": folder / "slurm.conf",
            "PATH": f"{BIN}:{os.environ['PATH']}",
        }
        self._outputs = (folder / f"job-{number}.out" for number in itertools.count())

    def attempt(self, *command, env=None, **options):
        variables = environment(self.variables | (env or {}))
        return attempt(*command, env=variables, cwd=self.folder, **options)

    def run(self, *command, **options):
        done = self.attempt(*command, **options)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def submit(self, *flags, command="", **options):
        """sbatch's CompletedProcess, with `output`: the file in which the job names its node."""
        output = next(self._outputs)
        script = ["--parsable", f"--output={output}", f"--wrap=echo $SLURMD_NODENAME\n{command}"]
        done = self.attempt("sbatch", *flags, *script, **options)
        done.output = output
        return done

    def node_of(self, submitted):
        """Waits for the job to run."""
        assert submitted.returncode == 0, submitted.stderr
        output = submitted.output
        return wait_until(lambda: output.exists() and output.read_text().split(), "the job")[0]

    def constraint_of(self, submitted):
        assert submitted.returncode == 0, submitted.stderr
        job = self.run("scontrol", "show", "job", submitted.stdout.strip())
        return re.search(r" Features=(\S*)", job)[1].replace("(null)", "")

    def nodes_that_take(self, names, *flags, **options):
        """Those of the nodes on which Slurm would run the job."""
        tried = {
            name: self.submit("--test-only", f"--nodelist={name}", *flags, **options)
            for name in names
        }
        return [name for name, done in tried.items() if done.returncode == 0]


@contextlib.contextmanager
def running_slurm(folder, nodes):
    """`nodes` has each node's features and its GPU's type, by the node's name."""
    port, *ports = free_ports(1 + len(nodes))
    lines, devices = [SETTINGS.format(port=port, folder=folder)], []
    for (name, (features, gpu)), own_port in zip(nodes.items(), ports, strict=True):
        address = f"NodeHostname=localhost NodeAddr=127.0.0.1 Port={own_port}"
        gres = f"Gres=gpu:{gpu}:1" if gpu else ""
        lines.append(f"NodeName={name} {address} CPUs=1 Features={features} {gres}")
        devices += [f"NodeName={name} Name=gpu Type={gpu} File=/dev/null"] if gpu else []
    (folder / "slurm.conf").write_text("\n".join([*lines, ""]))
    (folder / "gres.conf").write_text("\n".join([*devices, ""]))
    (folder / "munge.key").write_bytes(secrets.token_bytes(64))
    (folder / "munge.key").chmod(0o600)
    slurm = Slurm(folder)
    major, minor, patch = map(int, re.findall(r"\d+", slurm.run("sinfo", "--version"))[:3])
    (folder / "pyxis.so").write_bytes(gcc(PYXIS % (major << 16 | minor << 8 | patch)))
    (folder / "plugstack.conf").write_text(f"required {folder}/pyxis.so\n")
    shutil.copy(ROOT / "deploy/slurm/cli_filter.lua", folder)
    with contextlib.ExitStack() as running:

        def start(name, *command, ready=lambda: True):
            command = ["env", f"SLURM_CONF={folder}/slurm.conf", *command]
            running.enter_context(server(command, folder / f"{name}.log", ready))

        files = ("socket=", "sock"), ("key-file=", "key"), ("pid-file=", "pid"), ("seed-file=", "s")
        flags = [f"--{flag}{folder}/munge.{suffix}" for flag, suffix in files]
        socket = folder / "munge.sock"
        start("munge", "/usr/sbin/munged", "-F", "-f", *flags, ready=lambda: os.path.exists(socket))
        start("slurmctld", "/usr/sbin/slurmctld", "-D")
        for name in nodes:
            start(name, "/usr/sbin/slurmd", "-D", "-N", name)

        def all_idle():
            states = slurm.attempt("sinfo", "--Node", "--noheader", "--format=%T").stdout
            return states.split() == ["idle"] * len(nodes)

        wait_until(all_idle, f"the nodes (see {folder})")
        yield slurm
