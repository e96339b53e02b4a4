"""Checks the manual against the tree: its links, the paths that anything names, and its reference.

Usage: links.py JOBFIT_PROGRAM
"""
import os
import re
import subprocess
import sys
from pathlib import Path
from urllib.parse import unquote

SOURCE = Path(__file__).resolve().parents[2]
SKIPPED = 77
FENCED = re.compile(r"^```.*?^```", re.M | re.S)
PAGE = re.compile(r"(?<![\w/.-])(docs/[\w/.-]+\.md)(?:#([\w-]+))?")


def prose(page):
    return FENCED.sub("", page.read_text())


def anchors(page):
    """As GitHub makes them: a heading that repeats gets a number."""
    found = set()
    for heading in re.findall(r"^#+ (.*)", prose(page), re.M):
        stem = re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
        names = [stem, *(f"{stem}-{count}" for count in range(1, len(found) + 1))]
        found.add(next(name for name in names if name not in found))
    return found


def leads_somewhere(path, anchor):
    return path.exists() and (not anchor or (path.suffix == ".md" and anchor in anchors(path)))


def dead_links(page):
    for link in re.findall(r"\]\(([^)]*)\)", re.sub(r"`[^`\n]*`", "", prose(page))):
        path, _, anchor = unquote(link).partition("#")
        if ":" not in path and not leads_somewhere(page.parent / path if path else page, anchor):
            yield link


def dead_paths(root, page):
    """Files and folders of the tree in `code`, from its root or from src/. They may be patterns."""
    for path in re.findall(r"`([\w-]+/[\w/.*-]*)[` ]", prose(page)):
        tops = [top for top in [root, root / "src"] if (top / path.split("/")[0]).is_dir()]
        if tops and not path.startswith("build/") and not any(list(top.glob(path)) for top in tops):
            yield path


def dead_pages(root, file):
    for match in PAGE.finditer(file.read_text(errors="replace")):
        if not leads_somewhere(root / match[1], match[2]):
            yield match[0]


def dead_ends(root, files):
    for file in files:
        dead = [*dead_links(file), *dead_paths(root, file)] if file.suffix == ".md" else []
        for each in dict.fromkeys([*dead, *dead_pages(root, file)]):
            yield f"{file.relative_to(root)}: {each} leads nowhere"


def in_source(folder, pattern):
    """Searches a whole folder, so that a table may move to another of its files."""
    text = "".join(file.read_text() for file in sorted((SOURCE / "src" / folder).glob("*.cpp")))
    found = re.findall(pattern, text)
    if not found:
        sys.exit(f"nothing in src/{folder} matches {pattern}: mend this check")
    return found


def unlisted(page, names):
    text = (SOURCE / "docs/reference" / page).read_text()
    return [f"docs/reference/{page} lacks {name}" for name in names if f"`{name}`" not in text]


def gaps_in_reference(program):
    usage = subprocess.run([program, "--help"], capture_output=True, text=True, check=True).stdout
    commands = re.findall(r"^  ([a-z]+)  +[A-Z]", usage, re.M)
    if not commands:
        sys.exit("found no command in jobfit --help: mend this check")
    settings = in_source("service", r'\{"([\w.]+)",\s+"[\w-]*",\s+"(JOBFIT_\w+)"')
    agents = in_source("agent", r'\{"(\w+)",\s+"([\w-]+)",\s+"[A-Z:]*",\s+(?:nullptr|"JOBFIT_)')
    thresholds = in_source("insight", r'\{"(\w+)",\s+&Thresholds::')
    return unlisted("commands.md", commands) + unlisted("settings.md", [
        *(name for row in settings for name in row),
        *(name for key, flag in agents for name in [key, f"--{flag}"]),
        *(f"findings.{name}" for name in thresholds)])


def main():
    listing = subprocess.run(["git", "-C", SOURCE, "ls-files", "-z"], capture_output=True, text=True)
    if listing.returncode != 0:
        print(f"git cannot list the tree: {listing.stderr}")
        return 1 if os.environ.get("JOBFIT_NO_SKIP") == "1" else SKIPPED
    files = [SOURCE / name for name in listing.stdout.split("\0") if (SOURCE / name).is_file()]
    faults = [*dead_ends(SOURCE, files), *gaps_in_reference(sys.argv[1])]
    print(*faults, sep="\n")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
