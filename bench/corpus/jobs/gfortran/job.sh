#!/bin/bash
#SBATCH --job-name=build_model
#SBATCH --mem=4G
#SBATCH --time=00:15:00
set -eu

FFLAGS=(-O@optimize@ -ffree-line-length-none)
mkdir -p obj
for part in dynamics physics; do
  gfortran "${FFLAGS[@]}" -c "src/$part.f90" -o "obj/$part.o"
done
