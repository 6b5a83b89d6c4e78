"""Finds QEMU, or unpacks Debian's: to install it can remove other packages."""

import shutil
import subprocess
import tempfile
from pathlib import Path

from upgrade.build import ROOT

CACHE = ROOT / "target/vm"
PROGRAM = "qemu-system-x86_64"


def unpack(tree: Path) -> None:
    CACHE.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=CACHE) as name:
        work = Path(name)
        (work / "partial").mkdir()
        fetch = "apt-get install -qq --download-only --no-install-recommends qemu-system-x86"
        options = [f"-oDir::Cache::archives={work}", "-oDebug::NoLocking=1"]
        subprocess.run([*fetch.split(), *options], check=True)
        for package in work.glob("*.deb"):
            subprocess.run(["dpkg-deb", "--extract", package, work / "tree"], check=True)
        (work / "tree").rename(tree)


def command() -> list[str]:
    if shutil.which(PROGRAM):
        return [PROGRAM]
    tree = CACHE / "qemu"
    if not tree.exists():
        unpack(tree)
    libraries = [tree / base / "x86_64-linux-gnu" for base in ("usr/lib", "lib")]
    words = [
        "env",
        f"LD_LIBRARY_PATH={libraries[0]}:{libraries[1]}",
        f"QEMU_MODULE_DIR={libraries[0]}/qemu",
        str(tree / "usr/bin" / PROGRAM),
    ]
    # apt fetches only what the machine lacks, so the firmware may be in either place.
    for root in (tree, Path("/")):
        words += ["-L", str(root / "usr/share/qemu"), "-L", str(root / "usr/share/seabios")]
    return words
