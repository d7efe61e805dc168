"""`make install` from the build that is here: what it installs, and that it stands alone. test_packages.py
starts from nothing."""

import os
import re
import shutil
import subprocess

import pytest

from harness.paths import BORA, BUILD, STORM_HOME

PREFIX = "/opt/stream processing"


def call(*command, status=0, **options):
    result = subprocess.run(command, capture_output=True, text=True, check=False, timeout=300, **options)
    assert result.returncode == status, result.stdout + result.stderr
    return result.stdout + result.stderr


def make(target, destination):
    call("make", "-C", BUILD, target, f"DESTDIR={destination}", f"prefix={PREFIX}")


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """It is not where it was configured to be."""
    destination = tmp_path_factory.mktemp("staged")
    make("install", destination)
    return destination / PREFIX.lstrip("/")


@pytest.fixture
def bora(installed, tmp_path):
    """Runs the installed one for a user who has nothing."""

    def run(*arguments, status=0, **variables):
        environment = {name: os.environ[name] for name in ("PATH", "JAVA_HOME") if name in os.environ}
        environment |= {"HOME": str(tmp_path), **variables}
        return call(installed / "bin" / "bora", *arguments, status=status, env=environment, cwd=tmp_path)

    return run


@pytest.fixture(scope="module")
def options():
    """Of each command, as its --help lists them."""
    listed = call(BORA, "--help").partition("Commands:\n")[2].partition("\n\n")[0]
    commands = [line.split()[0] for line in listed.splitlines()]
    assert len(commands) > 20
    pattern = re.compile(r"^  (?:(-\w), )?(--[\w-]+)", re.MULTILINE)
    return {
        command: {word for pair in pattern.findall(call(BORA, command, "--help")) for word in pair if word}
        for command in commands
    }


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason="run scripts/setup --packaging")


def test_uninstall_removes_every_file(tmp_path):
    make("install", tmp_path)
    assert (tmp_path / PREFIX.lstrip("/") / "bin" / "bora-worker").is_file()
    make("uninstall", tmp_path)
    assert [path for path in tmp_path.rglob("*") if not path.is_dir() or path.name == "bora"] == []


def test_the_units_name_the_installed_program(installed):
    units = {path.name: path.read_text() for path in installed.glob("lib/systemd/system/*")}
    assert units.keys() == {f"bora-{command}.service" for command in ("drpc", "nimbus", "supervisor", "up")}
    assert f'ExecStart="{PREFIX}/bin/bora" up\n' in units["bora-up.service"]


# ---- Java ----


@pytest.mark.parametrize("whose", ["user", "machine"])
def test_java_takes_a_fetched_storm_and_never_the_build_trees(bora, installed, tmp_path, whose):
    (flux := tmp_path / "logged.yaml").write_text(
        "spouts: [{id: words, className: org.apache.storm.testing.TestWordSpout}]\n"
        "bolts: [{id: log, className: org.apache.storm.flux.wrappers.bolts.LogInfoBolt}]\n"
        "streams: [{from: words, to: log, grouping: {type: SHUFFLE}}]\n"
    )
    users = tmp_path / ".local/share/bora/storm"
    assert f"are not in {users}/lib-worker: run `bora fetch-storm`" in bora("check", flux, status=1)
    home = users if whose == "user" else installed / "var/lib/bora-storm"
    home.parent.mkdir(parents=True)
    home.symlink_to(STORM_HOME)
    try:
        assert "logged is valid" in bora("check", flux)
    finally:
        home.unlink()


def test_a_fetch_leaves_a_folder_of_other_files_alone(bora, tmp_path):
    (precious := tmp_path / "apache-storm" / "lib").mkdir(parents=True)
    assert "holds other files" in bora("fetch-storm", precious.parent, status=1)
    assert list(precious.parent.iterdir()) == [precious]


@pytest.mark.parametrize("release", ["2.3.0", "3.0.0", "2.8", "2.8.3 -X", ""])
def test_a_fetch_refuses_a_release_that_would_not_run(bora, release):
    assert "expected one of Storm 2.4 to 2.8" in bora("fetch-storm", "--release", release, status=2)


# ---- The man page and the completions ----


@needs("man")
def test_the_man_page_has_every_word_of_every_help(installed, options):
    environment = os.environ | {"LC_ALL": "C", "MANWIDTH": "200", "MANPATH": str(installed / "share" / "man")}
    page = call("man", "--warnings=w", "bora-worker", env=environment)
    assert "warning" not in page.partition("BORA(1)")[0] + page.rpartition("BORA(1)")[2]
    common = page.partition("\nOPTIONS\n")[2].partition("\nCOMMANDS\n")[0]
    sections = dict(zip(*[iter(re.split(r"^   bora (\S+)", page, flags=re.MULTILINE)[1:])] * 2, strict=True))
    assert sections.keys() == options.keys()
    for command, text in sections.items():
        headings = {"Usage:", "Help", "Application", "Options:", "bora", command}
        assert set(call(BORA, command, "--help").split()) - headings <= set((common + text).split())


def complete_in_bash(installed, lines):
    script = """source "$1"; shift
        for line; do
            IFS=' ' read -ra COMP_WORDS <<<"$line"; [[ $line == *' ' ]] && COMP_WORDS+=('')
            COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _bora; echo "${COMPREPLY[*]}"
        done"""
    return call("bash", "-c", script, "-", installed / "share/bash-completion/completions/bora", *lines)


def complete_in_fish(installed, lines):
    script = "source $argv[1]; for line in $argv[2..]; echo (complete -C $line | cut -f1); end"
    return call(
        "fish", "--no-config", "-c", script, installed / "share/fish/vendor_completions.d/bora.fish", *lines
    )


def complete_in_zsh(installed, lines):
    """Zsh completes only at a terminal. There, this notes what the completion function offers."""
    script = r"""
        export FPATH=$1:$FPATH OFFERS=$(mktemp); shift
        export SETUP='autoload compinit; compinit -uD
            compadd() {
                local -a words
                (( ${@[(I)-[OAD]*]} )) || { builtin compadd -O words "$@"; print -rn -- " $words" >>$OFFERS }
                builtin compadd "$@"
            }
            offer() { zle complete-word; echo >>$OFFERS; BUFFER=; print "offered $((++count))." >/dev/tty }
            zle -N offer; bindkey "^T" offer; unsetopt auto_list auto_menu
            zle-line-init() { print ready. >/dev/tty }; zle -N zle-line-init'
        zmodload zsh/zpty; TERM=xterm zpty shell zsh -fi
        zpty -w shell 'eval $SETUP'; zpty -r shell ignored '*ready.*'
        for line; do
            zpty -wn shell "$line"$'\C-t'; zpty -r shell ignored "*offered $((++count)).*"
        done
        zpty -d shell; cat $OFFERS; rm $OFFERS"""
    return call("zsh", "-fc", script, "-", installed / "share/zsh/site-functions", *lines)


@pytest.mark.parametrize(
    "complete",
    [
        complete_in_bash,
        pytest.param(complete_in_fish, marks=needs("fish")),
        pytest.param(complete_in_zsh, marks=needs("zsh")),
    ],
    ids=["bash", "fish", "zsh"],
)
def test_a_shell_completes_every_command_and_option(installed, options, complete):
    expected = {f"bora {command} -": words for command, words in options.items()}
    expected |= {"bora ": set(options), "bora su": {"submit", "supervisor"}, "bora doctor n": {"nimbus"}}
    expected |= {"bora run --name ": set()}
    answers = complete(installed, expected).splitlines()
    assert {line: set(answer.split()) for line, answer in zip(expected, answers, strict=True)} == expected
