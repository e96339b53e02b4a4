#!/bin/bash
#SBATCH --job-name=diffusion
#SBATCH --account=physics
#SBATCH --partition=cpu
#SBATCH --cpus-per-task=2
#SBATCH --mem=3G
#SBATCH --time=01:00:00

python3 examples/jobs/diffusion.py --seed "$SLURM_JOB_ID"
