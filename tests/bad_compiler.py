"""A ptxas that misbehaves as the first line of the module tells it to."""

from harness import PTXAS, ptx, wait_until

SCRIPT = r"""#!/bin/bash
folder={folder} ptxas={ptxas}
[ "$1" = --version ] && exec "$ptxas" --version
read -r _ act detail <"${{@: -1}}"
output=${{@: -2:1}}
echo "$act $$" >>"$folder/calls"
[ -e "$folder/cured" ] && act=
case $act in
  crash) kill -KILL $$ ;;
  kill_worker) kill -KILL $PPID ;;
  hang) while [ ! -e "$folder/cured" ]; do sleep 0.05; done ;;
  no_memory) ulimit -v 200000 ;;
  no_file) exec "$ptxas" "${{@:1:$#-3}}" -o "$folder/absent/out" "${{@: -1}}" ;;
  short_file) "$ptxas" "$@" && exec truncate -s 0 "$output" ;;
  large_file) exec head -c 64M /dev/zero >"$output" ;;
  chatter) yes "ptxas warning : something of no consequence" | head -c 30M >&2 ;;
  escapes) printf 'ptxas x, line 3; error   : \033[2J\a<b>bad\xff\n' >&2; exit 255 ;;
  connect) (: <>"/dev/tcp/127.0.0.1/$detail") 2>/dev/null; echo $? >"$folder/connected" ;;
esac
exec "$ptxas" "$@"
"""


class BadCompiler:
    """`flags` start a daemon on it. module(ACT) is good PTX that makes it do ACT."""

    def __init__(self, folder):
        self.folder = folder
        self.path = folder / "ptxas"
        self.path.write_text(SCRIPT.format(folder=folder, ptxas=PTXAS))
        self.path.chmod(0o755)
        (folder / "calls").touch()
        self.flags = ("--profile", "h100-sxm", "--ptxas", self.path)

    def module(self, act, detail="", **options):
        return ptx(tag=f"{act} {detail}", **options)

    def calls(self, act):
        """The process id of each run so far that was told to do this."""
        lines = (self.folder / "calls").read_text().splitlines()
        return [int(line.split()[-1]) for line in lines if line.startswith(f"{act} ")]

    def wait_for(self, act, count=1):
        wait_until(lambda: len(self.calls(act)) >= count, f"{count} compiles that {act}")
        return self.calls(act)

    def cure(self):
        """From now on it is the real ptxas, and those that hang go on."""
        (self.folder / "cured").touch()
