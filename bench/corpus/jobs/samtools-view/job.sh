#!/bin/bash
#SBATCH --job-name=to_bam
#SBATCH --mem=2G
#SBATCH --time=30

MIN_MAPQ=@min_quality@
samtools view -b -q $MIN_MAPQ --output-fmt-option level=@level@ -o filtered.bam mapped/all.sam
