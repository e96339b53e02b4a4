#!/bin/bash
#SBATCH --job-name=archive
#SBATCH --mem=2G
#SBATCH --time=08:00:00

xz -@level@ -T1 --keep results/trajectory.csv
