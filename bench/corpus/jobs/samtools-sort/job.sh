#!/bin/bash
#SBATCH --job-name=bamsort
#SBATCH --mem=4G
#SBATCH --time=01:00:00
set -eu

IN="$1"
OUT="${IN%.sam}.sorted.bam"
samtools sort -m @buffer@ -l @level@ -o "$OUT" "$IN"
