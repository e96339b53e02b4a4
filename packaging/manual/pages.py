"""Man pages."""
from helps import Help

FILES = {
    "jobfit": {
        "~/.config/jobfit/config.toml, /etc/jobfit/config.toml":
            "Settings. A flag outranks the environment, which outranks these files in this order.",
        "~/.local/share/jobfit/jobfit.db": "The store, where no other store or server is set.",
    },
    "jobfit-agent": {
        "/etc/jobfit/agent.toml": "Settings. A flag outranks the environment, which outranks this file.",
        "/var/spool/jobfit-agent": "Samples that wait for the server.",
    },
}
EXIT_STATUS = "0 if the work is done, 1 if it failed, and 2 for wrong usage."
WRAPPERS = " The commands sbatch, run and profile return the status of what they ran."


def roff(text: str) -> str:
    for plain, escape in ("\\", r"\e"), ("-", r"\-"), ("'", r"\(aq"), ("~", r"\(ti"), ("`", r"\(ga"):
        text = text.replace(plain, escape)
    return "\\&" + text if text.startswith(".") else text


def terms(title: str, meanings: dict[str, str]) -> list[str]:
    lines = [f".SH {title}"] if meanings else []
    for term, meaning in meanings.items():
        lines += [".TP", rf"\fB{roff(term)}\fR", roff(meaning)]
    return lines


def paragraph(text: str, opens: bool) -> list[str]:
    """Indented lines are shown as they are."""
    lines: list[str] = []
    for line in text.removeprefix("Examples:\n").splitlines():
        lines += [".EX", roff(line), ".EE"] if line.startswith(" ") else [roff(line)]
    return ([] if opens else [".PP"]) + ["\n".join(lines).replace(".EE\n.EX\n", "")]


def page(text: Help, section: int, version: str, date: str) -> str:
    name = "-".join(text.words)
    options = {f"{', '.join(each.spellings)} {each.value}".strip(): each.help for each in text.options}
    lines = [f'.TH {name.upper()} {section} {date} "{version}"', ".nh", ".ad l",
             ".SH NAME", rf"{roff(name)} \- {roff(text.summary.removeprefix(name + ' ').rstrip('.'))}",
             ".SH SYNOPSIS", roff(text.usage),
             *terms("COMMANDS", text.commands), *terms("OPTIONS", options)]
    if name in FILES:
        lines += [*terms("FILES", FILES[name]),
                  ".SH EXIT STATUS", EXIT_STATUS + (WRAPPERS if text.commands else "")]
    lines.append(".SH EXAMPLES")
    for place, each in enumerate(text.rest):
        lines += paragraph(each, opens=place == 0)
    others = [f"jobfit-{command}(1)" for command in text.commands] + ["jobfit-agent(8)"]
    lines += [".SH SEE ALSO", roff(", ".join(others) if text.commands else "jobfit(1)"),
              ".PP", "The manual is in share/doc/jobfit, beside the folder of the program."]
    return "\n".join(lines) + "\n"
