#!/bin/bash
#SBATCH --job-name=tree
#SBATCH --mem=4G
#SBATCH --time=2-0
export OMP_NUM_THREADS=1

echo "Started on $(date)"
fasttree -nt -quiet -cat @categories@ -spr @spr_rounds@ < gene.aln.fasta > gene.nwk || exit 1
echo "Finished on $(date)"
