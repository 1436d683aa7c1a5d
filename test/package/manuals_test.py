"""The installed man pages, and completion as each shell offers it."""
import os
import pty
import re
import select
import shlex
import subprocess
import unittest

from support import SCRATCH, install, main, run

# Prints what completes the last of its arguments, which are the file to load and a line's words.
BASH = """source "$1"; COMP_WORDS=("${@:2}"); COMP_CWORD=$(($# - 2))
function=$(complete -p "$2" | cut -d ' ' -f 3); "$function"; printf '%s\\n' "${COMPREPLY[@]}" """

# Has the tab key print the matches, and then a mark.
ZSH = """PS1=; fpath=(%s $fpath); autoload -U compinit; compinit -u -D
compadd() {
  if [[ ${@[1,(i)(-|--)]} == *-[OAD]\\ * ]]; then builtin compadd "$@"; return; fi
  local -a hits; builtin compadd -O hits "$@"; print -l -- '' ${hits/#/match=}
  builtin compadd "$@"
}
offer() { zle complete-word; print "fini""shed"; BUFFER= }
zle -N offer; bindkey '^I' offer; unsetopt auto_list
"""

# A line up to the cursor, words that must be offered, and words that must not.
LINES = [("clcl ", "compare run unregister", "data.cl"),
         ("clcl --", "--help --version", "--runs"),
         ("clcl compare --", "--runs --json --schedule --quiet", "--from"),
         ("clcl profile --", "--trace", "--schedule"),
         ("clcl train --", "--from", "--compile-part"),
         ("clcl run --identity ", "vendor primary clcl", "data.cl"),
         ("clcl run --schedule=", "auto guided", "data.cl"),
         ("clcl compare --runs 3 --json da", "data.cl", ""),
         ("clcl train -o da", "data.cl", ""),
         ("clcl register --vendors da", "dates", "data.cl"),
         ("clcl run -q -- mando", "mandoc", ""),
         ("clcl run -- cat da", "data.cl", ""),
         ("clcl run -- cat --", "", "--verify"),
         ("clcl-rewrite ", "fuse data.cl", ""),
         ("clcl-rewrite data.cl --", "--explain", "--split-inputs"),
         ("clcl-rewrite fuse --", "--split-inputs --second-options", "--explain"),
         ("clcl-rewrite split -I da", "dates", "data.cl")]


class Manuals(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.prefix = install()
        (SCRATCH / "data.cl").touch()
        (SCRATCH / "dates").mkdir()

    def test_every_command_has_a_page_with_all_of_its_help(self):
        pages = set((self.prefix / "share/man/man1").iterdir())
        for program in (self.prefix / "bin").iterdir():
            listing = re.search(r"(?is)commands[^\n]*:\n(.*?)\n\n", run(program, "--help"))[1]
            for command in [[], *([name] for name in re.findall(r"(?m)^  (\w+)", listing))]:
                page = self.prefix / "share/man/man1" / f"{'-'.join([program.name, *command])}.1"
                pages.remove(page)
                complaints = run("sh", "-c", 'mandoc -Tlint -Wwarning "$0"; :', page)
                # Without a date, the pages are the same in every build.
                self.assertEqual(re.findall("(?m)^(?!.*missing date).+", complaints), [])
                shown = re.sub(".\b", "", run("mandoc", "-Tascii", "-Owidth=400", page))
                shown = " ".join(shown.split())
                for line in run(program, *command, "--help").replace("`", "").splitlines():
                    if not line.endswith(":"):
                        self.assertIn(" ".join(line.removeprefix("Usage:").split()), shown)
        self.assertEqual(pages, set())

    def check(self, complete):
        for line, wanted, unwanted in LINES:
            with self.subTest(line):
                offered = {word.rstrip("/=").rpartition("=")[2] for word in complete(line)}
                self.assertLessEqual(set(wanted.split()), offered)
                self.assertEqual(set(unwanted.split()) & offered, set())

    def test_bash(self):
        folder = self.prefix / "share/bash-completion/completions"
        self.check(lambda line: run("bash", "-c", BASH, "bash", folder / line.split()[0],
                                    *line.replace("=", " =").split(" ")).splitlines())

    def test_fish(self):
        files = (self.prefix / "share/fish/vendor_completions.d").iterdir()
        load = "".join(f"source {shlex.quote(str(file))}; " for file in files)
        self.check(lambda line: re.findall(r"(?m)^\S+", run(
            "fish", "-c", f"{load}complete -C '{line}'", HOME=SCRATCH,
            PATH=f"{self.prefix}/bin:{os.environ['PATH']}")))

    def test_zsh(self):
        (SCRATCH / ".zshrc").write_text(
            ZSH % shlex.quote(str(self.prefix / "share/zsh/site-functions")) + "print ready\n")
        ours, theirs = pty.openpty()

        def read_until(mark):
            text = ""
            while mark not in text:
                self.assertTrue(select.select([ours], [], [], 60)[0], text)
                text += os.read(ours, 65536).decode(errors="replace")
            return text

        def complete(line):
            os.write(ours, f"{line}\t".encode())
            return re.findall(r"match=(\S+)", read_until("finished"))

        with subprocess.Popen(["zsh", "--no-globalrcs", "-i"], stdin=theirs, stdout=theirs,
                              stderr=theirs, cwd=SCRATCH, start_new_session=True,
                              env=dict(os.environ, ZDOTDIR=SCRATCH, TERM="dumb")) as shell:
            try:
                read_until("ready")
                self.check(complete)
            finally:
                shell.kill()
                os.close(ours)
                os.close(theirs)


if __name__ == "__main__":
    main()
