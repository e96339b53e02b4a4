#!/bin/bash
#SBATCH --job-name=embed
#SBATCH --mem=16G
#SBATCH --time=06:00:00
export OMP_NUM_THREADS=1

BATCH_SIZE=${1:-256}
python -m embed_patches --batch-size "$BATCH_SIZE" patches.npy
