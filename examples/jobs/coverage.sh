#!/bin/bash
#SBATCH --job-name=coverage
#SBATCH --mem-per-cpu=1G
#SBATCH --time=20
# coverage.sh SAMPLE: each array element piles up its own 2.5 Mb of the genome.
set -euo pipefail

region=chr1:$((SLURM_ARRAY_TASK_ID * 2500000 + 1))-$(((SLURM_ARRAY_TASK_ID + 1) * 2500000))
samtools mpileup -a -r "$region" "$1.bam" | cut -f 2,4 | sort -S 800M -k 2,2n | tail -n 1
