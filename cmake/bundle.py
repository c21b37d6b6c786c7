"""Makes installed programs independent of the environment that built them. Run by Install.cmake."""

import argparse
import os
import re
import subprocess
from pathlib import Path

LIBRARIES = "lib/launchgate"
HELPERS = "libexec/launchgate"


def needed_libraries(program: Path, environment: Path) -> set[Path]:
    listing = subprocess.check_output(["ldd", program], text=True)
    if missing := re.findall(r"(\S+) => not found", listing):
        raise SystemExit(f"{program} needs {', '.join(missing)}, which the loader cannot find")
    paths = map(Path, re.findall(r"=> (/.*) \(0x", listing))
    return {path for path in paths if path.resolve().is_relative_to(environment.resolve())}


def copy_without_prefix(source: Path, target: Path, environment: Path) -> None:
    # OpenSSL would read its configuration and modules from the environment's path, which anyone
    # may own on another machine. As many slashes keep every offset, and name a place only root has.
    prefix = bytes(environment)
    data = source.read_bytes().replace(prefix, b"/" * len(prefix))
    target.unlink(missing_ok=True)  # A running daemon keeps the old file.
    target.write_bytes(data)
    target.chmod(0o755)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--environment", type=Path, required=True)
    parser.add_argument("--prefix", type=Path, required=True)
    parser.add_argument("--patchelf", required=True)
    parser.add_argument("--strip", help="the strip program, if the libraries are to be stripped")
    parser.add_argument("programs", type=Path, nargs="+", help="as they lie in the build tree")
    parser.add_argument("--helper", type=Path, action="append", default=[], help="one for libexec")
    args = parser.parse_args()

    folder = args.prefix / LIBRARIES
    folder.mkdir(parents=True, exist_ok=True)
    libraries: dict[Path, Path] = {}
    for program in args.programs + args.helper:
        for library in needed_libraries(program, args.environment):
            libraries[folder / library.name] = library
        installed = args.prefix / (HELPERS if program in args.helper else "bin") / program.name
        # DT_RPATH outranks LD_LIBRARY_PATH, where GPU machines often keep an older libstdc++.
        rpath = f"$ORIGIN/{os.path.relpath(folder, installed.parent)}"
        subprocess.check_call([args.patchelf, "--force-rpath", "--set-rpath", rpath, installed])
        copy_without_prefix(installed, installed, args.environment)
    # conda-forge's libraries already look for each other in $ORIGIN.
    for target, library in libraries.items():
        copy_without_prefix(library, target, args.environment)
    if args.strip:
        subprocess.check_call([args.strip, "--strip-unneeded", *libraries])


if __name__ == "__main__":
    main()
