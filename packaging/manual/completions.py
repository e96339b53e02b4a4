"""Completions for bash and zsh."""
import re
import shlex

from helps import Help, Option

PATH_VALUES = ("FILE", "PATH", "DIR", "FOLDER")
# Operands that are not files.
NAMED_OPERANDS = ("", "ACTION", "JOB", "TARGET")
# The flags that may stand before the command and take a value.
GLOBAL = ("--db", "--server")

BASH = """\
# bash completion for {program}, made from its --help.
{function}() {{
  local word=${{COMP_WORDS[COMP_CWORD]}} before=${{COMP_WORDS[COMP_CWORD - 1]}} command='' operands=0 i
  local flags='' valued='' paths='' choices='' words='' files=''
  # bash cuts --flag=value into three words.
  [[ $before != = ]] || before=${{COMP_WORDS[COMP_CWORD - 2]}}
  [[ $word != = ]] || word=''
  COMPREPLY=()
  for ((i = 1; i < COMP_CWORD; i++)); do
    case ${{COMP_WORDS[i]}} in
      --) compopt -o default 2>/dev/null; return 0 ;;
      -* | =) continue ;;
    esac
    case ${{COMP_WORDS[i - 1]}} in = | {global_flags}) continue ;; esac
    if [[ $command ]]; then operands=$((operands + 1)); else command=${{COMP_WORDS[i]}}; fi
  done
  case $command in
{cases}
  esac
  if [[ " $valued " == *" $before "* ]]; then
    [[ " $paths " != *" $before "* ]] || compopt -o default 2>/dev/null
    mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$before=$word")
    COMPREPLY=("${{COMPREPLY[@]#*=}}")
  elif [[ $word == -* ]]; then
    mapfile -t COMPREPLY < <(compgen -W "$flags" -- "$word")
  else
    ((operands)) || mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
    if [[ $files ]]; then
      compopt -o filenames 2>/dev/null
      mapfile -t -O "${{#COMPREPLY[@]}}" COMPREPLY < <(compgen -f -- "$word")
    fi
  fi
  return 0
}}
complete -F {function} {program}
"""

ZSH = """\
#compdef jobfit
# zsh completion for jobfit, made from its --help.
local curcontext=$curcontext state line
local -a commands=(
{commands}
)
_arguments -C {options} '--version[Print the version]' \\
  '1:command:->command' '*::argument:->argument' && return
case $state:$line[1] in
  command:*) _describe command commands ;;
{cases}
esac
"""


def bash_case(pattern: str, options: list[Option], words: list[str], files: bool) -> str:
    values = {
        "flags": [name for each in options for name in each.spellings if name.startswith("--")],
        "valued": [name for each in options if each.value for name in each.spellings],
        "paths": [name for each in options if each.value in PATH_VALUES for name in each.spellings],
        "choices": [f"{name}={choice}" for each in options for name in each.spellings
                    for choice in each.choices()],
        "words": words,
        "files": ["yes"] if files else [],
    }
    settings = " ".join(f"{key}={shlex.quote(' '.join(value))}" for key, value in values.items() if value)
    return f"    {pattern}) {settings} ;;"


def shared_options(commands: list[Help]) -> list[Option]:
    return [each for each in commands[0].options if all(each in other.options for other in commands)]


def bash(program: Help, commands: list[Help]) -> str:
    cases = [bash_case(each.words[-1], each.options, each.actions(), each.operand() not in NAMED_OPERANDS)
             for each in commands]
    options = shared_options(commands) if commands else program.options
    cases.append(bash_case("*", options, list(program.commands), files=False))
    name = program.words[0]
    return BASH.format(program=name, function="_" + name.replace("-", "_"), cases="\n".join(cases),
                       global_flags=" | ".join(GLOBAL))


def zsh_escape(text: str) -> str:
    return re.sub(r"[][:\\]", r"\\\g<0>", text)


def zsh_options(options: list[Option]) -> list[str]:
    specs = []
    for each in options:
        choices = " ".join(each.choices())
        action = "_files" if each.value in PATH_VALUES else f"({choices})" if choices else " "
        for name in each.spellings:
            joint = "=" if name.startswith("--") else "+"
            spec = f"*{name}{joint if each.value else ''}[{zsh_escape(each.help)}]"
            specs.append(spec + (f":{zsh_escape(each.value)}:{action}" if each.value else ""))
    return specs


def zsh_arguments(text: Help) -> str:
    specs = zsh_options(text.options)
    files = text.operand() not in NAMED_OPERANDS
    if actions := " ".join(text.actions()):
        either = f'_alternative "actions:action:({actions})" files:file:_files'
        specs.append(f"1:action:{either if files else f'({actions})'}")
    if text.operand() == "COMMAND":
        specs.append("*::command:_normal")
    elif files:
        specs.append("*:file:_files")
    return "_arguments -S " + " \\\n    ".join(map(shlex.quote, specs))


def zsh(program: Help, commands: list[Help]) -> str:
    if not commands:
        return f"#compdef {program.words[0]}\n{zsh_arguments(program)}\n"
    return ZSH.format(
        commands="\n".join(f"  {shlex.quote(':'.join(each))}" for each in program.commands.items()),
        options=shlex.join(zsh_options(shared_options(commands))),
        cases="\n".join(f"  argument:{each.words[-1]}) {zsh_arguments(each)} ;;" for each in commands))
