#!/bin/bash
#SBATCH --job-name=lattice
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=1
#SBATCH --mem=2G
#SBATCH --time=40

srun python3 diffusion.py --seed "$SLURM_JOB_ID"
