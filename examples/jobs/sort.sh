#!/bin/bash
#SBATCH --mem=1500M
#SBATCH --time=30
# sort.sh LINES
set -euo pipefail

head -n "$1" data/events.tsv | sort -S 1200M --parallel=1 -k 3 | cksum
