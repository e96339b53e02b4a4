"""Reads what a program's --help prints."""
import re
import subprocess
from dataclasses import dataclass

OPTION = re.compile(r"  ((?:-[\w-]+, )*--[a-z-]+)(?: (\S+))?(?: +(.*))?")


@dataclass
class Option:
    spellings: list[str]
    value: str
    help: str

    def choices(self) -> list[str]:
        """Its values, where the help ends with them as "a (default), b or c"."""
        listed = re.search(r"(\w+) \(default\)((?:, \w+)*) or (\w+)$", self.help)
        return re.findall(r"\w+", " ".join(listed.groups())) if listed else []


@dataclass
class Help:
    words: list[str]
    summary: str
    usage: str
    options: list[Option]
    commands: dict[str, str]
    # The paragraphs after the options or the commands, as they are printed.
    rest: list[str]

    def operand(self) -> str:
        return "".join(re.findall("[A-Z_]+", self.usage.partition("[OPTIONS]")[2]))

    def actions(self) -> list[str]:
        """The words that may come first after the command, as its examples show them."""
        if self.operand() not in ("ACTION", "SPEC", "TARGET"):
            return []
        example = rf"^  {' '.join(self.words)} ([a-z]+)(?: |$)"
        return sorted(set(re.findall(example, "\n".join(self.rest), re.MULTILINE)))


def output_of(program: str, *words: str) -> str:
    return subprocess.run([program, *words], check=True, stdout=subprocess.PIPE, encoding="utf-8").stdout


def read_options(lines: list[str]) -> list[Option]:
    options: list[Option] = []
    for line in lines:
        if line.startswith("    "):
            options[-1].help = f"{options[-1].help} {line.strip()}".strip()
        elif match := OPTION.fullmatch(line):
            spellings, value, text = match.groups("")
            options.append(Option(spellings.split(", "), value, text))
        else:
            raise ValueError(f"not an option: {line!r}")
    return options


def read_help(name: str, program: str, *command: str) -> Help:
    summary, usage, table, *rest = output_of(program, *command, "--help").rstrip().split("\n\n")
    heading, *lines = table.splitlines()
    of_commands = heading == "Commands:"
    return Help(
        words=[name, *command],
        summary=summary,
        usage=usage.removeprefix("Usage: "),
        options=[] if of_commands else read_options(lines),
        commands=dict(line.split(maxsplit=1) for line in lines) if of_commands else {},
        rest=rest,
    )
