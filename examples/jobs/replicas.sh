#!/bin/bash
#SBATCH --job-name=replicas
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=1
#SBATCH --cpus-per-task=2
#SBATCH --mem=2G
#SBATCH --time=40
# replicas.sh WALKS: the first node gets that many walks, and the second waits after a third of them.

# shellcheck disable=SC2016 # each task expands these for itself
srun bash -c 'for ((walk = 0; walk < $0; walk++)); do
  if ((SLURM_PROCID == 0 || 3 * walk < $0)); then python3 diffusion.py --seed "$walk$SLURM_PROCID"; else sleep 4; fi
done' "$1"
