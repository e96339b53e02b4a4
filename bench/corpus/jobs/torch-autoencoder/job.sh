#!/bin/bash
#SBATCH --job-name=train_ae
#SBATCH --mem=32G
#SBATCH --time=24:00:00
#SBATCH --cpus-per-task=1
set -euo pipefail
export OMP_NUM_THREADS=1

python -u train_autoencoder.py --config configs/base.yaml
