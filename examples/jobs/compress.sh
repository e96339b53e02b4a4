#!/bin/bash
#SBATCH --job-name=compress
#SBATCH --mem=64M
#SBATCH --time=1
# compress.sh KILOBYTES: a job that asks for about what it uses.
set -euo pipefail

head -c "$1K" data/events.tsv | xz -9 -T 1 | wc -c
