#!/bin/bash
#SBATCH --job-name=overlaps
#SBATCH --mem=10G
#SBATCH --time=0:45:00

DATA=beds
bedtools intersect -c -f @overlap@ -a $DATA/peaks.bed -b $DATA/fragments.bed > peak_counts.bed
