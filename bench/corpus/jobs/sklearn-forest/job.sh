#!/bin/bash
#SBATCH --job-name=rf
#SBATCH --mem=12G
#SBATCH --time=03:00:00
set -e
export OMP_NUM_THREADS=1

DEPTH=@depth@
python fit_forest.py --train data/train.csv --max-depth $DEPTH
