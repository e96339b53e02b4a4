#!/bin/bash
#SBATCH --job-name=index_assembly
#SBATCH --mem=16G
#SBATCH --time=4:00:00

bwa index -a @algorithm@ -p assembly assembly.fasta
