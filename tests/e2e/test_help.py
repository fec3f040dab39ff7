"""--help, the man page and the completions agree with each other, and with the parser."""

import functools
import os
import re
from pathlib import Path

import pytest

from harness import BUILD, need, run, scratch_folder, stackpause, wait_until
from terminal import Terminal

FILLED = BUILD / "packaging"
BASH_COMPLETION = Path("/usr/share/bash-completion/bash_completion")
OPTION = r"^ +(?:(-\w), )?(--[a-z-]+)"


@functools.lru_cache(maxsize=None)
def help_of(command):
    return stackpause(*command.split(), "--help").stdout


def commands():
    """The default is ""."""
    return ["", *re.findall(r"^ {7}stackpause ([a-z]+) ", help_of(""), re.M)]


def options_in(text):
    """Maps each long name to its short one, or to ""."""
    return {long: short for short, long in re.findall(OPTION, text, re.M)}


def options_of(command):
    return options_in("\n".join(re.findall(r"^ {2,6}-.*", help_of(command), re.M)))


def choices_of(option):
    """As the parser lists them."""
    refusal = stackpause(option, "?", status=2).stderr
    return set(re.split(r", | or ", re.search(r"; use (?:one of )?(.*)", refusal)[1]))


def test_help_lists_exactly_what_each_command_takes():
    assert {"dump", "top", "report"} < set(commands())
    every = {option for command in commands() for option in options_of(command)}
    for command in commands():
        assert max(map(len, help_of(command).splitlines())) <= 80
        for option in every:
            # Parsing ends at the unknown option, so nothing is run.
            refusal = stackpause(*command.split(), option, "--nonsense", "--nonsense", status=2)
            assert ("does not apply" in refusal.stderr) != (option in options_of(command)), option


@pytest.mark.parametrize("option", ["--by", "--format", "--freeze", "--only"])
def test_help_names_every_choice(option):
    entry = re.search(rf"{option} .*(\n {{10}}.*)*", help_of(""))[0]
    assert choices_of(option) <= set(re.findall(r"\w+", entry))


def test_help_for_diff_names_only_the_formats_that_it_writes():
    assert choices_of("--format") & set(re.findall(r"\w+", help_of("diff"))) == {"text", "json"}


def test_the_man_page_has_every_command_and_option():
    page = run(need("man"), "--warnings", "-l", FILLED / "stackpause.1",
               env={"PATH": os.environ["PATH"], "MANWIDTH": "500", "LC_ALL": "C"})
    assert page.stderr == ""
    assert not re.search("@[A-Z_]+@", page.stdout)
    sections = dict(re.findall(r"^([A-Z ]+)\n((?:(?: .*)?\n)+)", page.stdout, re.M))
    assert options_in(sections["OPTIONS"]) == {
        long: short for command in commands() for long, short in options_of(command).items()}
    assert re.findall(r"^ {7}(\w+)$", sections["COMMANDS"], re.M) == commands()[1:]
    assert set(re.findall(r"--[a-z-]+", page.stdout)) == set(options_in(sections["OPTIONS"]))


OFFER = 'offer() { printf "%s\\n" "$@" >../new; mv ../new ../offered; }; cd files'
START_UP = {
    "bash": f". {BASH_COMPLETION}; . {FILLED}/stackpause.bash",
    "zsh": "fpath+=($PWD); autoload compinit; compinit -u -D; bindkey -e; "
           "_all() { _main_complete; compstate[insert]=all }; zle -C all complete-word _all; "
           "bindkey '\\e*' all",
}


@pytest.fixture(scope="module", params=["bash", "zsh", "fish"])
def offered(request):
    """Gives what the real shell offers at the end of a line."""
    shell = need(request.param)
    home = scratch_folder()
    (home / "files/symbols").mkdir(parents=True)
    (home / "files/saved.sp").touch()
    if request.param == "fish":
        def ask_fish(line):
            answer = run(shell, "-c", 'source $argv[1]; complete -C "stackpause $argv[2]"', "--",
                         FILLED / "stackpause.fish", line, cwd=home / "files",
                         env={"PATH": os.environ["PATH"], "HOME": str(home)})
            assert answer.stderr == ""
            return {each.split("\t")[0].rstrip("/") for each in answer.stdout.splitlines()}
        yield ask_fish
        return
    if request.param == "bash" and not BASH_COMPLETION.exists():
        pytest.skip("bash-completion is not installed")
    (home / "_stackpause").write_bytes((FILLED / "stackpause.zsh").read_bytes())

    def ask(line):
        """Meta-* puts every completion on the line, which is then given to `offer`."""
        terminal.type(f"stackpause {line}\033*\001offer \n")
        wait_until((home / "offered").exists, "the shell answers")
        given = (home / "offered").read_text().split()[1 + line.count(" "):]
        (home / "offered").unlink()
        await_prompt()
        return {each.rstrip("/=") for each in given} - {line.split(" ")[-1]}

    def await_prompt():
        terminal.expect(r"^ready>\s*\Z")

    with Terminal(home, shell, "--norc" if request.param == "bash" else "-f") as terminal:
        terminal.type(f"{START_UP[request.param]}; {OFFER}; PS1='ready> '; clear\n")
        terminal.expect(r"\Aready>\s*\Z")
        yield ask


def test_completes_commands_and_each_ones_options(offered):
    assert offered("") == set(commands()[1:])
    for command in commands():
        assert offered(f"{command} --".lstrip()) - {"--"} == set(options_of(command))


def test_completes_values(offered):
    for option in "--by", "-f", "--freeze", "--only":
        assert offered(f"-p 1 {option} ") == choices_of(option)
    assert offered("top --only io,lo") == {"io,lock"}
    assert offered("--freeze=no") == {"--freeze=none"}
    assert str(os.getpid()) in offered(f"dump -p {str(os.getpid())[:-1]}")
    assert offered("--debug-dir s") == {"symbols"}
    assert offered("-o sa") == offered("report --idle sa") == {"saved.sp"}
    assert offered("-n ") == set()


def test_hands_over_to_the_launched_command(offered):
    assert offered("-d 1 -- sha256su") == {"sha256sum"}
    assert offered("--top=3 -- cat sa") == offered("-n 5 cat sa") == {"saved.sp"}
    assert "--debug-dir" not in offered("-- cat --de")
    assert offered("-t cat --debug-") == {"--debug-dir"}
