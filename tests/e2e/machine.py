"""A disposable copy of this machine, to install on: an overlay of its root, in namespaces of its own.

Changes last from one script to the next, and reach nothing outside. The checkout cannot be seen. A script's
processes end with it, and unless it is `online` it has only a loopback interface.
"""

import os
import shutil
import subprocess
from pathlib import Path

from harness.paths import BUILD, ROOT

USER, UID = "tester", 61234
SHARED = "/srv/shared"
MIRROR = "/srv/maven"
MAVEN_REPOSITORY = Path.home() / ".m2" / "repository"
COMPILER_CACHE = BUILD / "cache" / "ccache"
PATH = "/usr/lib/ccache:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
NETWORK_VARIABLES = ("http_proxy", "https_proxy", "no_proxy", "npm_config_registry", "NODE_EXTRA_CA_CERTS")

ENTER = f"""
checkout=$1 repository=$2 cache=$3
shift 3
mount -t overlay overlay -o lowerdir=/,upperdir=changes,workdir=work root
mount -t proc proc root/proc
mount --rbind /dev root/dev
mount -t tmpfs tmpfs root/run
mount -t tmpfs -o mode=000 tmpfs "root/$checkout"
mount --bind tmp root/tmp
mkdir -p root{SHARED} root{MIRROR} root/srv/ccache
mount --bind shared root{SHARED}
mount --bind -o ro "$repository" root{MIRROR}
mount --bind "$cache" root/srv/ccache
exec chroot root "$@"
"""


def can_be_made():
    overlays = "overlay" in Path("/proc/filesystems").read_text()
    namespaces = subprocess.run(
        ["unshare", "--mount", "--pid", "--net", "true"], capture_output=True, check=False
    )
    return os.geteuid() == 0 and overlays and namespaces.returncode == 0


class Machine:
    """Has the user USER. Maven's own downloads on this machine are at MIRROR."""

    def __init__(self, directory):
        self.directory = directory
        for name in ("changes", "work", "root", "tmp", "shared"):
            (directory / name).mkdir()
        (directory / "tmp").chmod(0o1777)
        COMPILER_CACHE.mkdir(parents=True, exist_ok=True)
        os.chown(COMPILER_CACHE, UID, UID)
        self.run(f"useradd --uid {UID} --create-home {USER}", user="root")

    def share(self, *paths):
        """Copies them into SHARED, for USER."""
        for path in paths:
            (shutil.copytree if path.is_dir() else shutil.copy)(path, self.directory / "shared" / path.name)
        subprocess.run(["chown", "-R", str(UID), self.directory / "shared"], check=True)

    def use_mirror(self, url=f"file://{MIRROR}", user=USER):
        mirror = f"<mirror><id>near</id><mirrorOf>*</mirrorOf><url>{url}</url></mirror>"
        settings = f"<settings><mirrors>{mirror}</mirrors></settings>"
        self.run(f"mkdir -p .m2 && echo '{settings}' >.m2/settings.xml", user=user)

    def run(self, script, user=USER, status=0, online=False, timeout=300):
        """Runs it with `bash -e` in the user's home. Returns both of its outputs in one."""
        namespaces = ["--mount", "--pid", "--kill-child", *([] if online else ["--net"])]
        environment = {"PATH": PATH, "LANG": "C.UTF-8", "CCACHE_DIR": "/srv/ccache", "CCACHE_NOHASHDIR": "1"}
        environment |= {name: os.environ[name] for name in NETWORK_VARIABLES if online and name in os.environ}
        enter = ENTER if online else f"ip link set lo up{ENTER}"
        prelude = f"set -euo pipefail; export HOME=~{user}; PATH=$HOME/.local/bin:$PATH; cd\n"
        become = ["setpriv", f"--reuid={user}", f"--regid={user}", "--init-groups"]
        result = subprocess.run(
            [
                *(
                    "unshare",
                    *namespaces,
                    "bash",
                    "-ec",
                    enter,
                    "enter",
                    ROOT,
                    MAVEN_REPOSITORY,
                    COMPILER_CACHE,
                ),
                *(*become, "bash", "-c", prelude + script),
            ],
            cwd=self.directory,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=timeout,
            check=False,
        )
        assert result.returncode == status, result.stdout[-6000:]
        return result.stdout
