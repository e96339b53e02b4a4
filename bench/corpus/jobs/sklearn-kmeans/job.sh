#!/bin/bash
#SBATCH --job-name=cluster
#SBATCH --mem=8G
#SBATCH --time=02:00:00
export OMP_NUM_THREADS=1

python cluster_cells.py params.json
