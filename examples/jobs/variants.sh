#!/bin/bash
#SBATCH --job-name=variants
#SBATCH --cpus-per-task=2
#SBATCH --mem=3G
#SBATCH --time=01:00:00
# variants.sh LANES: the alignment uses both CPUs, and what follows it only one.
set -euo pipefail

for ((lane = 0; lane < $1; lane++)); do cat data/reads.fq; done >sample.fq
minimap2 -a -x sr -t "$SLURM_CPUS_PER_TASK" -o sample.sam data/genome.fa sample.fq
samtools sort -m 1G -o sample.bam sample.sam
samtools mpileup -o sample.pileup sample.bam
rm sample.fq sample.sam sample.pileup
