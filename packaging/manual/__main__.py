"""Writes the man pages and the completions, from the programs' own --help.

Usage: python3 packaging/manual JOBFIT AGENT FOLDER
"""
import os
import shutil
import sys
import time
from pathlib import Path

from completions import bash, zsh
from helps import output_of, read_help
from pages import page


def main(jobfit: str, agent: str, folder: str) -> None:
    version = output_of(jobfit, "--version").strip()
    date = time.strftime("%Y-%m-%d", time.gmtime(int(os.environ.get("SOURCE_DATE_EPOCH", time.time()))))
    files: dict[str, str] = {}
    for name, path, section in ("jobfit", jobfit, 1), ("jobfit-agent", agent, 8):
        program = read_help(name, path)
        commands = [read_help(name, path, each) for each in program.commands]
        for each in program, *commands:
            files[f"man{section}/{'-'.join(each.words)}.{section}"] = page(each, section, version, date)
        files[f"bash/{name}"] = bash(program, commands)
        files[f"zsh/_{name}"] = zsh(program, commands)
    shutil.rmtree(folder, ignore_errors=True)
    for name, text in files.items():
        Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
        Path(folder, name).write_text(text, encoding="utf-8")


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    main(*sys.argv[1:])
