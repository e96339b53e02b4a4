#!/bin/bash
#SBATCH --job-name=align
#SBATCH --mem=8G
#SBATCH --time=02:00:00
#SBATCH --cpus-per-task=@threads@
set -euo pipefail

SAMPLE=$1
REF=ref/@reference@/genome.fa

mkdir -p aligned
bwa mem -t "$SLURM_CPUS_PER_TASK" -k @seed_length@ "$REF" "fastq/${SAMPLE}.fastq.gz" > "aligned/${SAMPLE}.sam"
