#!/bin/bash
#SBATCH --job-name=pack
#SBATCH --mem=4G
#SBATCH --time=02:00:00
#SBATCH --cpus-per-task=@threads@
set -eu

level=$1
file=$2
zstd -q "-$level" -T@threads@ "$file" -o "$file.zst"
