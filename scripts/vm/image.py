"""Builds a Debian system from the machine's own mirror, once for each recipe."""

import hashlib
import shutil
import subprocess
import sys
from pathlib import Path

from .emulator import CACHE

PACKAGES = [
    *("linux-image-cloud-amd64", "systemd-sysv", "udev", "libpam-systemd"),
    *("dbus", "dbus-user-session", "openssh-server", "cron", "procps"),
]
SETUP = Path(__file__).with_name("setup.sh")


def mirror() -> str:
    ask = ["apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian"]
    mirrors = subprocess.check_output(ask, text=True).split()
    if not mirrors:
        sys.exit("FAIL  apt knows no Debian mirror; run `apt-get update` on Debian")
    return mirrors[0]


def install(suite: str, tree: Path) -> None:
    # The namespaces take away whatever a package's scripts have started or mounted.
    command = "unshare --pid --fork --mount-proc mmdebstrap --quiet --variant=apt".split()
    command += [
        f"--include={','.join(PACKAGES)}",
        "--dpkgopt=force-unsafe-io",
        # The index of an old release is no longer renewed.
        '--aptopt=Acquire::Check-Valid-Until "false"',
    ]
    subprocess.run([*command, suite, str(tree), f"deb {mirror()} {suite} main"], check=True)


def build(suite: str, folder: Path) -> None:
    tree, key = folder / "tree", folder / "key"
    install(suite, tree)
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
    public_key = key.with_suffix(".pub").read_text()
    setup = ["chroot", str(tree), "sh", "-eus", public_key]
    subprocess.run(setup, input=SETUP.read_bytes(), check=True)
    for name in ("vmlinuz", "initrd.img"):
        next((tree / "boot").glob(f"{name}-*")).rename(folder / name)
    subprocess.run(["mkfs.ext4", "-q", "-d", tree, folder / "disk", "2G"], check=True)
    shutil.rmtree(tree)


def get(suite: str) -> Path:
    """Returns a folder with the kernel, its first file system, the disk and the key to log in."""
    recipe = hashlib.sha256(repr(PACKAGES).encode() + SETUP.read_bytes()).hexdigest()
    folder = CACHE / suite
    stamp = folder / "recipe"
    if not stamp.exists() or stamp.read_text() != recipe:
        print(f"building {suite} in {folder}", flush=True)
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        build(suite, folder)
        stamp.write_text(recipe)
    return folder
