"""Types lines and a tab into a real bash and zsh. Usage: complete.py MANUAL_FOLDER <'TYPED|WANTED' lines"""
import os
import pty
import re
import select
import shlex
import signal
import sys

manual = shlex.quote(sys.argv[1])
SHELLS = {
    ("bash", "--norc", "--noprofile"): f"source {manual}/bash/jobfit; source {manual}/bash/jobfit-agent",
    ("zsh", "-f"): f"bindkey -e; fpath=({manual}/zsh $fpath); autoload compinit; compinit -u -D",
}


def answer(terminal, keys):
    """What the shell prints between marks that the echo of the keys does not hold."""
    os.write(terminal, keys.encode())
    seen = ""
    while not (found := re.search(r"<<(.*)>>", seen)):
        if not select.select([terminal], [], [], 120)[0]:
            sys.exit(f"no answer to {keys!r}, only {seen!r}")
        seen += os.read(terminal, 4096).decode()
    return found[1]


cases = [line.split("|") for line in sys.stdin.read().splitlines()]
wrong = 0
for shell, setup in SHELLS.items():
    child, terminal = pty.fork()
    if child == 0:
        os.execvpe(shell[0], shell, {"PATH": "/usr/bin:/bin", "TERM": "dumb", "HOME": os.getcwd()})
    answer(terminal, setup + """; say() { printf '<%s%s%s>\\n' '<' "$*" '>'; }; say\n""")
    for typed, wanted in cases:
        # Ctrl-A goes to the start of the line, to make it the argument of a command.
        got = answer(terminal, f"{typed}\t\x01say \n").rstrip("=")
        if got != wanted:
            wrong += 1
            print(f"{shell[0]} made {got!r} of {typed!r}, not {wanted!r}")
    os.kill(child, signal.SIGKILL)
    os.waitpid(child, 0)
sys.exit(wrong > 0)
