#!/bin/bash
#SBATCH --job-name=spectra
#SBATCH --mem=8G
#SBATCH --time=00:40:00
export OMP_NUM_THREADS=1

python3 spectra.py
