#!/bin/bash
#SBATCH --job-name=summarise
#SBATCH --mem=20G
#SBATCH --time=01:30:00
export OMP_NUM_THREADS=1

python summarise_events.py "$1" --by "$2" --chunk-rows @chunk_rows@
