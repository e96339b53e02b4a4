#!/bin/bash
# python.sh PROGRAM ARGUMENTS...: the resources come from sbatch's command line.
exec python3 "$@"
