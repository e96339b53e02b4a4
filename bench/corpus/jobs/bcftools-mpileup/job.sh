#!/bin/bash
#SBATCH --job-name=call_variants
#SBATCH --mem=6G
#SBATCH --time=1-00:00:00
set -euo pipefail
cd "${SLURM_SUBMIT_DIR:-.}"

ref=ref/large/genome.fa
bam=bam/tumour.bam

bcftools mpileup -Ou -f "$ref" --min-MQ @min_quality@ --max-depth @depth@ "$bam" |
  bcftools call -mv -Oz -o calls.vcf.gz
