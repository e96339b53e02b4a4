#!/bin/bash
#SBATCH --job-name=kmers
#SBATCH --mem=24G
#SBATCH --time=06:00:00
#SBATCH --cpus-per-task=@threads@
set -e

K=${1:-21}
THREADS=@threads@

jellyfish count -C -m "$K" -s @hash_size@ -t $THREADS -o "counts_k${K}.jf" reads.fq
