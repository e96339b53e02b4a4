#!/bin/bash
#SBATCH --job-name=bt2
#SBATCH --mem=8000
#SBATCH --time=180
#SBATCH --cpus-per-task=1
set -eo pipefail

reads=${1:?usage: job.sh READS INDEX}
index=${2:?}

bowtie2 --@preset@ -p 1 \
  -x "$index" \
  -U "$reads" 2> bowtie2.log |
  samtools view -u -o hits.bam -
