#!/bin/bash
#SBATCH --job-name=sort_events
#SBATCH --mem=4G
#SBATCH --time=01:00:00
#SBATCH --cpus-per-task=@threads@
set -euo pipefail
export LC_ALL=C

mkdir -p scratch
sort -t, -k@column@,@column@ -S @buffer@ --parallel=@threads@ -T scratch "$1" -o sorted.csv
