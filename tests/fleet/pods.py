"""Runs a pod's own commands as its manifest has them, in namespaces made with bubblewrap.

The package stands in for the image. As under a kubelet, the root is read-only, the user and groups
are the manifest's, no capability is left, a new hostPath is root's with mode 0755, and the pod has
a network of its own. The daemon is given a profile, for want of a GPU.
"""

import contextlib
import itertools
import os

from tools import attempt, server

NODE_NAME = "node-1"
FIELDS = {"spec.nodeName": NODE_NAME, "metadata.namespace": "research", "metadata.name": "train-42"}


class Pod(contextlib.ExitStack):
    def __init__(self, spec, package, folder, profile="h100-sxm"):
        super().__init__()
        self.spec, self.package, self.folder, self.profile = spec, package, folder, profile
        listed = spec.get("initContainers", []) + spec["containers"]
        self.containers = {container["name"]: container for container in listed}
        # Files that the images would hold: path in the container to folder here.
        self.image_files = {}
        for volume in spec["volumes"]:
            self.volume(volume["name"]).mkdir()
            self.volume(volume["name"]).chmod(0o777 if "emptyDir" in volume else 0o755)

    def __enter__(self):
        log = self.folder / "network.log"
        script = "ip link set lo up && echo up && exec sleep infinity"
        holder = server(["unshare", "--net", "sh", "-c", script], log, lambda: log.read_text())
        self.network = ["nsenter", f"--net=/proc/{self.enter_context(holder).pid}/ns/net"]
        return self

    def volume(self, name):
        return self.folder / name

    def _command(self, name, command, user):
        container = self.containers[name]
        security = self.spec["securityContext"] | container["securityContext"] | user
        groups = [security["runAsGroup"], *security.get("supplementalGroups", [])]
        options = [
            ("--unshare-pid", "--die-with-parent", "--clearenv", "--proc", "/proc"),
            ("--dev", "/dev", "--ro-bind", self.package, "/usr/local"),
            ("--setenv", "PATH", "/usr/local/bin:/usr/bin"),
            ("--setenv", "LAUNCHGATE_PROFILE", self.profile) if name == "launchgated" else (),
        ]
        for top in ("/usr", "/lib", "/lib64"):
            if os.path.exists(top):
                options.insert(0, ("--ro-bind", top, top))
        mounts = [("--ro-bind", source, path) for path, source in self.image_files.items()]
        for mount in container["volumeMounts"]:
            how = "--ro-bind" if mount.get("readOnly") else "--bind"
            mounts.append((how, self.volume(mount["name"]), mount["mountPath"]))
        options += [("--dir", path, how, source, path) for how, source, path in mounts]
        for variable in container.get("env", []):
            value = variable.get("value") or FIELDS[variable["valueFrom"]["fieldRef"]["fieldPath"]]
            options.append(("--setenv", variable["name"], value))
        return [
            *self.network,
            "bwrap",
            *itertools.chain(*options),
            *("--remount-ro", "/", "setpriv", "--bounding-set=-all", "--inh-caps=-all"),
            f"--reuid={security['runAsUser']}",
            f"--regid={security['runAsGroup']}",
            f"--groups={','.join(map(str, groups))}",
            *(command or container["command"] + container.get("args", [])),
        ]

    def exec(self, name, *command, **user):
        """Runs a command in a container, by default its own. `user` overrides securityContext."""
        return attempt(*self._command(name, command, user))

    def probe(self, name, kind):
        return self.exec(name, *self.containers[name][kind]["exec"]["command"]).returncode == 0

    def start(self, name):
        """Keeps a container running, and returns once its startup probe passes."""
        command, log = self._command(name, (), {}), self.folder / f"{name}.log"
        return self.enter_context(server(command, log, lambda: self.probe(name, "startupProbe")))
