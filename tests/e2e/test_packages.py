"""Bora as its users get it: from the Debian packages, the tarball and a clone, on a copy of this machine that
has no checkout. They need root, for the namespaces, and `scripts/setup --packaging`."""

import json
import os
import shutil
import subprocess

import pytest

from c_ways import WORDCOUNT
from harness.jars import build_jar
from harness.paths import BUILD, ROOT, STORM_HOME, STORM_PY
from machine import MIRROR, SHARED, USER, Machine, can_be_made

pytestmark = pytest.mark.slow

BUILD_SECONDS = 3600
MAKE = f"make --silent --jobs={os.cpu_count()}"
USERS_STORM = f"/home/{USER}/.local/share/bora/storm"
RUN_JAVA = f"bora run {SHARED}/wordcount.jar wordcount.WordCount /etc/hostname /tmp/unused"
REMOVE_JAVA = "rm -rf /usr/lib/jvm /usr/share/maven; find /usr/bin /usr/local/bin -xtype l -delete"
UP = """
await() { timeout 120 bash -c "until $1; do sleep 0.1; done" || { cat up.log; bora logs "${2:-}"; false; }; }
${START:-bora up} 2>up.log &
await 'grep -qs "listening on" up.log'
"""
DOWN = "kill %1; wait %1; rm up.log\n"


def call(*command):
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


@pytest.fixture(scope="module")
def wordcount_jar(tmp_path_factory):
    example = ROOT / "examples" / "wordcount"
    resources = [STORM_PY, example / "resources" / "split_words.py"]
    return build_jar(tmp_path_factory.mktemp("jar") / "wordcount.jar", example / "java", resources)


@pytest.fixture(scope="module")
def stocked_mirror(tmp_path_factory):
    """This leaves all that a fetch needs in Maven's local repository, which the machines see as a mirror."""
    call(ROOT / "scripts" / "fetch-storm", tmp_path_factory.mktemp("storm"))


@pytest.fixture
def machine(request, tmp_path, wordcount_jar):
    if not can_be_made():
        pytest.skip("needs root, namespaces and overlayfs")
    request.getfixturevalue("stocked_mirror")
    made = Machine(tmp_path)
    made.share(wordcount_jar, WORDCOUNT)
    made.use_mirror()
    made.run(f"! ls {ROOT}/Makefile.am")
    return made


@pytest.fixture(scope="module")
def tarball():
    call("make", "-C", BUILD, "--silent", "dist")
    return max(BUILD.glob("bora-*.tar.gz"), key=os.path.getmtime)


@pytest.fixture(scope="module")
def debs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("packages") / "debs"
    call(ROOT / "scripts" / "build-debs", folder)
    return folder


# ---- What every installation must do ----


def checks(machine, options="", user=USER):
    """The remedies by check, of those that are not ok."""
    report = json.loads(machine.run(f"bora doctor --json {options}", user=user))
    ours = (each for each in report["checks"] if each["check"] not in ("limits", "capacity"))
    return {each["check"]: each["remedy"] for each in ours if each["status"] != "ok"}


def assert_runs_c_and_multilang(machine, prefix):
    output = machine.run("bora new counter; cd counter; make --silent all check; bora run topology.yaml")
    assert "0 failures" in output
    assert '{"word":"the","count":2}' in output

    output = machine.run(f"""
        cp -r {SHARED}/c-wordcount .; cd c-wordcount
        export PKG_CONFIG_PATH={prefix}/lib/pkgconfig
        make --always-make BORA_INCLUDE=$(pkg-config --variable=includedir bora) \\
            BORA_ARCHIVE=$(pkg-config --variable=archive bora)
        bora run topology.yaml""")
    assert '{"word":"the","count":5}' in output

    output = machine.run(f"""{UP}
        bora submit {prefix}/share/doc/bora/examples/shell/topology.yaml
        await 'bora logs words | grep "the: 500"' words
        curl --silent --show-error --fail http://localhost:8080/
        {DOWN}""")
    assert "<title>" in output
    assert "Check this machine" in machine.run(f"zcat -f {prefix}/share/man/man1/bora.1*")


def assert_counts_words_in_java(machine, user=USER, start="bora up", submit="bora submit"):
    output = machine.run(
        f"""START='{start}'{UP}
        echo 'The cow saw the moon' >text
        {submit} {SHARED}/wordcount.jar wordcount.WordCount $PWD/text $PWD/report >/dev/null
        await 'test -s report' wordcount
        tail --lines=+2 report | sed 's/^/counted /'
        {DOWN}""",
        user=user,
    )
    rows = [line.split()[1:] for line in output.splitlines() if line.startswith("counted")]
    assert {word: int(count) for count, word in rows} == {"the": 2, "cow": 1, "saw": 1, "moon": 1}


def assert_fetches_storm_and_runs_java(machine):
    assert "run `bora fetch-storm`" in machine.run(RUN_JAVA, status=1)
    assert "bora fetch-storm" in checks(machine)["storm"]
    assert f"is in {USERS_STORM}," in machine.run("bora fetch-storm")
    assert checks(machine) == {}
    assert_counts_words_in_java(machine)


def install_from(machine, folder, configure="", online=False):
    """Into ~/.local. The tree is then removed."""
    script = f"cd {folder}; {configure} --quiet --prefix=$HOME/.local; {MAKE}; {MAKE} install"
    return machine.run(f"{script}; cd; rm -rf {folder}", online=online, timeout=BUILD_SECONDS)


# ---- From source ----


def test_a_fresh_clone(machine, tmp_path):
    """Only its build is online, for npm."""
    call("git", "clone", "--quiet", "--bare", ROOT, tmp_path / "bora.git")
    machine.share(tmp_path / "bora.git")
    machine.run(f"git clone --quiet file://{SHARED}/bora.git")
    install_from(machine, "bora", "autoreconf --install; ./configure", online=True)
    assert_runs_c_and_multilang(machine, f"/home/{USER}/.local")
    assert_fetches_storm_and_runs_java(machine)


def test_the_tarball_with_neither_a_network_nor_npm(machine, tarball):
    machine.share(tarball)
    machine.run("rm -f /usr/bin/{npm,node} /usr/local/bin/{npm,node}", user="root")
    machine.run(f"tar xf {SHARED}/{tarball.name}")
    install_from(machine, "bora-*", "./configure")
    assert_runs_c_and_multilang(machine, f"/home/{USER}/.local")
    assert_fetches_storm_and_runs_java(machine)


def test_the_tarball_with_no_java_and_no_test_tools(machine, tarball):
    machine.share(tarball)
    machine.run(f"{REMOVE_JAVA}; rm -f /usr/include/check.h /usr/lib/*/pkgconfig/check.pc", user="root")
    machine.run("! command -v java javac mvn")
    machine.run(f"tar xf {SHARED}/{tarball.name}")
    assert "error: there is no JDK" in machine.run("cd bora-*; ./configure --quiet --with-java", status=1)
    assert "but not Java ones, since there is no JDK" in install_from(machine, "bora-*", "./configure")
    assert_runs_c_and_multilang(machine, f"/home/{USER}/.local")

    remedy = "this Bora was built without Java: install a JDK"
    assert remedy in machine.run(RUN_JAVA, status=1)
    # An event logger is Java that only the worker meets.
    assert remedy in machine.run(
        "bora run -c topology.eventlogger.executors=1 counter/topology.yaml", status=1
    )
    assert "--with-java" in checks(machine)["bridge"]


def test_distcheck(machine, tarball):
    machine.share(tarball, STORM_HOME)
    output = machine.run(
        f"""tar xf {SHARED}/{tarball.name}; cd bora-*
        ./configure --quiet --with-storm={SHARED}/storm
        SIM_SEEDS=20 {MAKE} distcheck VERBOSE=1 DISTCHECK_CONFIGURE_FLAGS='--quiet CFLAGS=-O0'""",
        timeout=BUILD_SECONDS,
    )
    assert "archives ready for distribution" in output


# ---- From the packages ----


def install_packages(machine, debs, names="bora libbora1 libbora-dev"):
    machine.share(debs)
    # Images for containers are often told to leave out manuals.
    files = " ".join(f"{SHARED}/debs/{name}_*.deb" for name in names.split())
    machine.run(f"dpkg --path-include='*' --install {files}", user="root")


def test_lintian_has_no_complaint(debs):
    """The tag that is left out is about uploads to Debian itself."""
    [changes] = debs.glob("*.changes")
    options = ["--allow-root", "--suppress-tags=initial-upload-closes-no-bugs"]
    assert call("lintian", *options, changes) == ""


def test_the_packages(machine, debs):
    install_packages(machine, debs)
    assert_runs_c_and_multilang(machine, "/usr")
    assert_fetches_storm_and_runs_java(machine)
    script = "cc counter/*.c $(pkg-config --cflags --libs bora); ./a.out; ldd a.out"
    assert "libbora.so.1 => /" in machine.run(script)
    assert "groups:" in machine.run("zcat -f /usr/share/doc/bora/examples/prometheus/*")


def test_the_runtime_package_alone_on_a_machine_without_java(machine, debs):
    [package] = debs.glob("bora_*.deb")
    depends = call("dpkg-deb", "--field", package, "Depends")
    assert not [word for word in ("java", "jre", "jdk", "maven") if word in depends]
    machine.run(REMOVE_JAVA, user="root")
    install_packages(machine, debs, "bora")
    assert "install the package libbora-dev" in machine.run("bora new counter", status=1)
    assert "install Java 17 or later" in machine.run(RUN_JAVA, status=1)
    assert "install Maven" in machine.run("bora fetch-storm", status=1)
    assert checks(machine).keys() == {"java", "storm"}
    example = "/usr/share/doc/bora/examples/shell/topology.yaml"
    machine.run(f"{UP}bora submit {example}; await 'bora logs words | grep \"the: 500\"' words; {DOWN}")


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs systemd")
def test_the_service_from_installation_to_purge(machine, debs):
    """systemd does not run here, so the unit's command is started as the unit says."""
    install_packages(machine, debs)
    assert "bora" not in machine.run("systemd-analyze verify /lib/systemd/system/bora-*.service", user="root")
    assert machine.run("find /etc/systemd -name 'bora*'", user="root") == ""

    machine.use_mirror(user="root")
    assert "is in /var/lib/bora-storm," in machine.run("umask 077; bora fetch-storm", user="root")
    assert checks(machine, "--config /etc/bora/storm.yaml", user="bora") == {}
    unit = dict(
        line.partition("=")[::2]
        for line in machine.run("cat /lib/systemd/system/bora-up.service").splitlines()
    )
    start = f"env {unit['Environment']} {unit['ExecStart']}".replace('"', "")
    assert_counts_words_in_java(machine, unit["User"], start, "/var/lib/bora-storm/bin/storm jar")
    machine.run("ls /var/lib/bora/bora.db /var/log/bora/workers-artifacts/wordcount-*", user="root")
    assert "Permission denied" in machine.run("ls /var/lib/bora", status=2)

    machine.run("dpkg --purge bora libbora-dev libbora1", user="root")
    left = machine.run(
        "find /etc /usr/{bin,include,lib,share} /var/{lib,log} -maxdepth 3 -name '*bora*' -prune", user="root"
    )
    assert left == "/var/lib/bora\n"


# ---- Fetching Storm ----


def test_a_fetch_installs_only_what_is_whole_and_true(machine, tmp_path):
    call("make", "-C", BUILD, "--silent", "install", f"DESTDIR={tmp_path}/staged", "prefix=/usr")
    machine.share(tmp_path / "staged")
    fetch = f"{SHARED}/staged/usr/bin/bora fetch-storm"
    minlog = "com/esotericsoftware/minlog/1.3.1/minlog-1.3.1.jar"

    machine.run("rm -r .m2")
    assert "Check the network, any mirror or proxy" in machine.run(fetch, status=1)

    machine.run(f"cp -rs {MIRROR} damaged; rm damaged/{minlog}; echo rubbish >damaged/{minlog}; rm -rf .m2")
    machine.use_mirror(f"file:///home/{USER}/damaged")
    assert "Checksum validation failed" in machine.run(fetch, status=1)

    machine.run(f"cd damaged; rm {minlog}.sha1; sha1sum <{minlog} | cut -c1-40 >{minlog}.sha1")
    output = machine.run(f"rm -rf .m2/repository/{os.path.dirname(minlog)}; {fetch}", status=1)
    assert "nothing was installed: lib-worker/minlog-1.3.1.jar, lib/minlog-1.3.1.jar" in output
    assert machine.run(f"ls {USERS_STORM}") == ""

    machine.use_mirror()
    assert "Fetching" in machine.run(f"rm -r .m2/repository/{os.path.dirname(minlog)}; {fetch}")
    assert "Fetching" not in machine.run(fetch)
    jar = f"{USERS_STORM}/lib-worker/minlog-1.3.1.jar"
    assert "Fetching" in machine.run(f"echo >>{jar}; {fetch}; cmp {jar} {MIRROR}/{minlog}")
