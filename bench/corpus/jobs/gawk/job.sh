#!/bin/bash
#SBATCH --job-name=totals
#SBATCH --mem=4G
#SBATCH --time=1:00:00
export LC_ALL=C

gawk -F, -v column=@column@ -f totals.awk logs/events.csv > totals.tsv
