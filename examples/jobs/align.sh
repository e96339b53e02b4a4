#!/bin/bash
#SBATCH --cpus-per-task=2
#SBATCH --mem=2G
#SBATCH --time=45
# align.sh SAMPLE READS: three steps, one after another.
set -euo pipefail

head -n $((4 * $2)) data/reads.fq >"$1.fq"
srun -c 2 bwa mem -t 2 -o "$1.sam" genome.fa "$1.fq"
srun -c 2 samtools sort -o "$1.bam" "$1.sam"
srun -c 2 samtools index "$1.bam"
rm "$1.fq" "$1.sam"
