"""Gives an installation the libraries that it needs beyond glibc, and their licences.

Usage: bundle.py TOOLCHAIN RUNTIME INSTALLATION
Both are conda environments of the same packages. The libraries are RUNTIME's.
"""
import json
import re
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

GLIBC = re.compile(r"(ld-linux-x86-64|libc|libdl|libm|libpthread|libresolv|librt|libutil)\.so\.\d")
# libmunge and NVML are loaded in this way too, but must be the machine's own.
LOADED_LATER = ["libpq.so.5", "libxgboost.so"]
COMPILED_IN = ["cli11", "libboost-headers", "libtree-sitter", "nlohmann_json"]
# conda-forge's packages of GCC's libraries have the exception, but not the licence that it amends.
GPL = Path("/usr/share/common-licenses/GPL-3")
INDEX = """\
What jobfit's tarball contains of others' work. Each folder here holds the licence of one part.

preact, uplot and the tree-sitter grammars are compiled in, under the MIT licence. The parts below
are conda-forge's builds, unchanged but for their search path for files. conda-forge's recipe of
each names its source. Those in lib/jobfit are shared libraries, which you may replace.

"""


def patchelf(toolchain: Path, *words: str | Path) -> str:
    return subprocess.run([toolchain / "bin/patchelf", *words], check=True, stdout=subprocess.PIPE,
                          text=True).stdout


def copy_libraries(toolchain: Path, runtime: Path, programs: list[Path], folder: Path) -> set[str]:
    def needs(path: Path) -> list[str]:
        return patchelf(toolchain, "--print-needed", path).split()

    copied: set[str] = set()
    wanted = LOADED_LATER + [name for program in programs for name in needs(program)]
    while wanted:
        name = wanted.pop()
        if name not in copied and not GLIBC.fullmatch(name):
            copied.add(name)
            shutil.copy(runtime / "lib" / name, folder / name)
            subprocess.run([toolchain / "bin/x86_64-conda-linux-gnu-strip", "--strip-debug", folder / name],
                           check=True)
            wanted += needs(folder / name)
    return copied


def copy_licence(package: dict[str, Any], runtime: Path, folder: Path) -> None:
    texts = [path for path in Path(package["extracted_package_dir"], "info/licenses").rglob("*")
             if path.is_file()]
    texts += [runtime / name for name in package["files"] if name.startswith("share/licenses/")]
    if package["license"].startswith("GPL-3.0"):
        texts.append(GPL)
    # SQLite is in the public domain, and has a blessing in place of a licence.
    if not texts and package["license"] != "blessing":
        sys.exit(f"{package['name']} comes with no text of its licence, {package['license']}")
    for path in texts:
        folder.mkdir(exist_ok=True)
        shutil.copy(path, folder)


def copy_licences(runtime: Path, libraries: set[str], folder: Path) -> None:
    files = {str((runtime / "lib" / name).resolve().relative_to(runtime)) for name in libraries}
    index = INDEX
    for record in sorted(runtime.glob("conda-meta/*.json")):
        package = json.loads(record.read_text())
        if package["name"] in COMPILED_IN or files & set(package["files"]):
            files -= set(package["files"])
            copy_licence(package, runtime, folder / package["name"])
            index += f"{package['name']:<20} {package['version']:<8} {package['build']:<20} "
            index += f"{package['license']}\n"
    if files:
        sys.exit(f"no package owns {', '.join(files)}")
    (folder / "README").write_text(index)


def main(toolchain: Path, runtime: Path, installation: Path) -> None:
    programs = sorted(installation.glob("bin/*"))
    folder = installation / "lib/jobfit"
    # Removing the toolchain's folder would leave its name in the file, and setting it overwrites that.
    patchelf(toolchain, "--set-rpath", "", folder / "libjobfit-cupti.so")
    patchelf(toolchain, "--remove-rpath", folder / "libjobfit-cupti.so")
    libraries = copy_libraries(toolchain, runtime, programs, folder)
    for program in programs:
        # RPATH, unlike RUNPATH, outranks the LD_LIBRARY_PATH that `module load` sets.
        patchelf(toolchain, "--force-rpath", "--set-rpath", "$ORIGIN/../lib/jobfit", program)
    copy_licences(runtime, libraries, installation / "share/doc/jobfit/licenses")


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    main(*(Path(each).resolve() for each in sys.argv[1:]))
