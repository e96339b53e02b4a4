#!/bin/bash
#SBATCH --job-name=ingest
#SBATCH --nodes=1
#SBATCH --ntasks=2
#SBATCH --mem-per-cpu=1G
#SBATCH --time=15
# ingest.sh MEGABYTES: two steps at once, so that the job's peak is their sum.
set -euo pipefail

srun --exact -n 1 python3 buffer.py "$1" 2 &
srun --exact -n 1 python3 buffer.py $(($1 / 2)) 2 &
wait
