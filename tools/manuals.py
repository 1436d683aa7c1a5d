"""Makes a program's man pages and its completion for bash, zsh and fish from its --help.

usage: manuals.py PROGRAM FOLDER

A help text is paragraphs between empty lines, of which the first says what the program does. One
that starts with "Usage:" has the forms of the command line. One that starts with a heading, such as
"Options:", has examples if the heading says so, and otherwise entries: a term, and a description
after two spaces or on the next line. The entries under a heading that starts with "Commands" or
"Subcommands" are commands, each with a help text of its own.
"""
import re
import shlex
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path

PROGRAMS = ["clcl", "clcl-rewrite"]


@dataclass
class Flag:
    name: str
    value: str  # What the help calls the value that follows; empty if none does.
    description: str

    @property
    def choices(self) -> list[str]:
        return self.value.partition("[")[0].split("|") if "|" in self.value else []

    @property
    def kind(self) -> str:
        """What completes the value: "file", "folder", "program", "choice" or "nothing"."""
        kinds = {"FILE": "file", "DIR": "folder", "FOLDER": "folder", "PROGRAM": "program"}
        return "choice" if self.choices else kinds.get(self.value, "nothing")


@dataclass
class Page:
    words: list[str]  # The program's name, and the command's if it is about one.
    summary: str = ""
    usage: list[str] = field(default_factory=list)
    prose: list[str] = field(default_factory=list)
    examples: list[str] = field(default_factory=list)
    commands: list[tuple[str, str]] = field(default_factory=list)
    options: dict[str, list[tuple[str, str]]] = field(default_factory=dict)  # By heading.

    @property
    def name(self) -> str:
        return "-".join(self.words)

    @property
    def command(self) -> str:
        return "".join(self.words[1:])

    @property
    def operands(self) -> str:
        """What completes a word that is no flag: "program", "file" or "nothing"."""
        usage = " ".join(self.usage)
        if "PROGRAM" in usage:
            return "program"
        return "file" if re.search(r"\w\.c", usage) else "nothing"

    @property
    def flags(self) -> list[Flag]:
        return [flag for entries in self.options.values() for entry in entries
                for flag in flags_in(*entry)]


def flags_in(term: str, description: str) -> list[Flag]:
    """The flags of a term such as "-o, --output FILE", without patterns such as "-W..."."""
    flags: list[Flag] = []
    for part in term.split(", "):
        name, _, value = part.partition(" ")
        if not re.fullmatch(r"--?[A-Za-z][\w-]*", name):
            continue
        if name.startswith("--") and flags and len(flags[-1].name) == 2 and not flags[-1].value:
            flags[-1].value = value
        flags.append(Flag(name, value, description))
    return flags


def entries_in(lines: list[str]) -> list[tuple[str, str]]:
    entries: list[tuple[str, str]] = []
    for line in lines:
        if line.startswith("   "):
            term, description = entries.pop()
            entries.append((term, f"{description} {line.strip()}".strip()))
        else:
            term, _, description = line.strip().partition("  ")
            entries.append((term, description.strip()))
    return entries


def output_of(*command: str) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, encoding="utf-8").stdout


def read_page(program: Path, *command: str) -> Page:
    summary, *paragraphs = output_of(str(program), *command, "--help").strip().split("\n\n")
    page = Page([program.name, *command], " ".join(summary.split()))
    for paragraph in paragraphs:
        heading, *lines = paragraph.split("\n")
        if heading.startswith("Usage:"):
            page.usage = [line.strip() for line in [heading.removeprefix("Usage:"), *lines]]
        elif not (heading.endswith(":") and lines and lines[0].startswith("  ")):
            page.prose.append(paragraph)
        elif heading.startswith("Example"):
            page.examples += [line.strip() for line in lines]
        elif heading.startswith(("Commands", "Subcommands")):
            page.commands = entries_in(lines)
        else:
            page.options[heading[:-1]] = entries_in(lines)
    if not (page.usage and page.flags):
        sys.exit(f"manuals.py: `{' '.join(page.words)} --help` has no usage or no options")
    return page


def roff(text: str) -> str:
    """`text` as it is, but for words in backquotes, which become bold."""
    escapes = {"\\": r"\e", "-": r"\-", "'": r"\(aq", '"': r"\(dq", "~": r"\(ti", "^": r"\(ha"}
    text = "".join(escapes.get(letter, letter) for letter in text)
    return re.sub(r"(?m)^\.", r"\\&.", re.sub(r"`([^`]*)`", r"\\fB\1\\fR", text))


def roff_term(text: str) -> str:
    """`text` with its flags in bold and its placeholders in italics."""
    parts = re.split(r"((?<![\w=,+-])-[\w*-]*|\b[A-Z][A-Z-]*\b)", text)
    return "".join(rf"\f{'B' if part[0] == '-' else 'I'}{roff(part)}\fR" if i % 2 else roff(part)
                   for i, part in enumerate(parts))


def man_page(page: Page, version: str) -> str:
    program, command = page.words[0], " ".join(page.words)
    purpose = page.summary[0].lower() + page.summary[1:].rstrip(".")
    lines = [f'.TH {roff(page.name.upper())} 1 "" "clcl {version}" "clcl manual"', ".nh", ".ad l",
             ".SH NAME", rf"{roff(page.name)} \- {roff(purpose)}",
             ".SH SYNOPSIS",
             "\n.br\n".join(rf"\fB{roff(program)}\fR{roff_term(form.removeprefix(program))}"
                            for form in page.usage),
             ".SH DESCRIPTION", "\n.PP\n".join(map(roff, [page.summary, *page.prose]))]
    if page.commands:
        lines.append(".SH COMMANDS")
    for name, description in page.commands:
        lines += [".TP", f".B {roff(name)}", roff(description)]
    lines.append(".SH OPTIONS")
    for heading, entries in page.options.items():
        if len(page.options) > 1:
            lines.append(f".SS {roff(heading)}")
        for term, description in entries:
            lines += [".TP", roff_term(term), roff(description)]
    if page.examples:
        lines += [".SH EXAMPLES", ".nf", *map(roff, page.examples), ".fi"]
    related = [*(name for name in PROGRAMS if name != command),
               *(f"{program}-{name}" for name, _ in page.commands)]
    lines += [".SH SEE ALSO", ",\n".join(f".BR {roff(name)} (1)" for name in related), ".PP",
              "The full manual is in share/doc/clcl of the installation."]
    return "\n".join(lines) + "\n"


BASH = r"""# Completion of @program@ for bash. It is made from `@program@ --help`.

# Adds the words that compgen gives for its arguments and the word under the cursor.
@function@_offer() {
  mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen "$@" -- "$word")
}

@function@_paths() {
  compopt -o filenames 2>/dev/null
  local word=${word//\\ / }
  @function@_offer "$1"
}

# Sets what completes each flag's value, and what completes other words, for the command $1.
@function@_describe() {
  case $1 in
@cases@
  esac
}

@function@() {
  local word=${COMP_WORDS[COMP_CWORD]} flags operands commands='' flag='' ended='' i=1
  local -A values
  COMPREPLY=()
  if ((COMP_CWORD > 1)) && @function@_describe "${COMP_WORDS[1]}"; then
    i=2
  else
    @function@_describe ''
    ((COMP_CWORD > 1)) || commands=@commands@
  fi
  # Bash makes three words of --flag=value.
  for (( ; i < COMP_CWORD; i++)); do
    if [[ $flag ]]; then
      [[ ${COMP_WORDS[i]} == = ]] || flag=''
    elif [[ ! $ended && ${COMP_WORDS[i]} == -* ]]; then
      [[ ${COMP_WORDS[i]} != -- ]] || ended=yes
      [[ ! ${values[${COMP_WORDS[i]}]-} ]] || flag=${COMP_WORDS[i]}
    elif [[ $operands == program ]]; then
      operands=file ended=yes
    fi
  done
  [[ ! $flag || $word != = ]] || word=''

  if [[ $flag ]]; then
    operands=${values[$flag]}
  elif [[ ! $ended && $word == -* ]]; then
    operands=$flags
  else
    @function@_offer -W "$commands"
  fi
  case $operands in
    file) @function@_paths -f ;;
    folder) @function@_paths -d ;;
    program) @function@_paths -c ;;
    nothing) ;;
    *) @function@_offer -W "$operands" ;;
  esac
  return 0
}

complete -F @function@ @program@
"""


def bash_completion(top: Page, commands: list[Page]) -> str:
    cases = []
    for page in [*commands, top]:
        values = " ".join(f"[{flag.name}]={shlex.quote(' '.join(flag.choices) or flag.kind)}"
                          for flag in page.flags if flag.value)
        cases += [f"    {shlex.quote(page.command)})",
                  f"      flags={shlex.quote(' '.join(flag.name for flag in page.flags))}",
                  f"      values=({values})", f"      operands={shlex.quote(page.operands)}",
                  "      ;;"]
    parts = {"program": top.name, "function": "_" + top.name.replace("-", "_"),
             "cases": "\n".join([*cases, "    *) return 1 ;;"]),
             "commands": shlex.quote(" ".join(page.command for page in commands))}
    return re.sub(r"@(\w+)@", lambda match: parts[match[1]], BASH)


def zsh_arguments(page: Page) -> str:
    actions = {"file": "_files", "folder": "_files -/", "program": "_command_names -e",
               "nothing": " "}
    specs = []
    for flag in page.flags:
        description = re.sub(r"([][\\:])", r"\\\1", flag.description)
        action = actions.get(flag.kind) or f"({' '.join(flag.choices)})"
        joins = "=" if flag.value and flag.name.startswith("--") else ""
        value = f":value:{action}" if flag.value else ""
        specs.append(f"*{flag.name}{joins}[{description}]{value}")
    operands = {"program": ["(-)1:program:_command_names -e", "*:::argument:_files"],
                "file": ["*:file:_files"]}
    specs += operands.get(page.operands, [])
    return " \\\n      ".join(["_arguments -S :", *map(shlex.quote, specs)])


def zsh_completion(top: Page, commands: list[Page]) -> str:
    described = " ".join(shlex.quote(f"{name}:{description}") for name, description in top.commands)
    lines = [f"#compdef {top.name}", f"# It is made from `{top.name} --help`.",
             f"local -a subcommands=({described})", "local -i found=1",
             "case $((CURRENT > 2)):$words[2] in"]
    for page in commands:
        lines += [f"  1:{page.command})", "    shift words; ((CURRENT--))",
                  f"    {zsh_arguments(page)}", "    ;;"]
    lines += ["  *)", "    ((CURRENT == 2)) && _describe command subcommands && found=0",
              f"    {zsh_arguments(top)} || return found", "    ;;", "esac"]
    return "\n".join(lines) + "\n"


def fish_quote(text: str) -> str:
    return "'" + re.sub(r"(['\\])", r"\\\1", text) + "'"


def fish_completion(top: Page, commands: list[Page]) -> str:
    helper = f"__{top.name.replace('-', '_')}_in"
    actions = {"file": "-r -F", "folder": "-x -a '(__fish_complete_directories)'",
               "program": "-x -a '(__fish_complete_command)'", "nothing": "-x"}
    lines = [f"# Completion of {top.name} for fish. It is made from `{top.name} --help`.", "",
             "# Whether the command is one of the arguments, and no -- has ended its flags.",
             f"function {helper}", "    set -l words (commandline -opc)",
             '    contains -- "$words[2]" $argv; and not contains -- -- $words', "end", ""]
    start = f"complete -c {top.name}"
    for name, description in top.commands:
        lines.append(f"{start} -n '{helper} \"\"' -a {name} -d {fish_quote(description)}")
    for page in [top, *commands]:
        test = (f"{helper} {page.command}" if page.command else
                f"not contains -- -- (commandline -opc); and not {helper} "
                + " ".join(other.command for other in commands))
        if page.operands == "nothing":
            lines.append(f"{start} -n '{test}' -f")
        elif page.operands == "program":
            lines.append(f"{start} -n '__fish_seen_subcommand_from {page.command}; and test "
                         "(commandline -opc)[-1] = --' -a '(__fish_complete_command)'")
        for flag in page.flags:
            style = "-l" if flag.name.startswith("--") else "-s" if len(flag.name) == 2 else "-o"
            action = actions.get(flag.kind) or f"-x -a '{' '.join(flag.choices)}'"
            lines.append(f"{start} -n '{test}' {style} {flag.name.lstrip('-')} "
                         f"-d {fish_quote(flag.description)}{' ' + action if flag.value else ''}")
    return "\n".join(lines) + "\n"


def main(program: Path, folder: Path) -> None:
    version = output_of(str(program), "--version").split()[1]
    top = read_page(program)
    commands = [read_page(program, name) for name, _ in top.commands]
    files = {f"man/man1/{page.name}.1": man_page(page, version) for page in [top, *commands]}
    files[f"share/bash-completion/completions/{top.name}"] = bash_completion(top, commands)
    files[f"share/zsh/site-functions/_{top.name}"] = zsh_completion(top, commands)
    files[f"share/fish/vendor_completions.d/{top.name}.fish"] = fish_completion(top, commands)
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(Path(sys.argv[1]).absolute(), Path(sys.argv[2]))
