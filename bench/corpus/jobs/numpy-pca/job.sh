#!/bin/bash
#SBATCH --job-name=pca
#SBATCH --mem=16G
#SBATCH --time=01:00:00
export OMP_NUM_THREADS=1

python pca.py "$@"
