#!/bin/bash
#SBATCH --job-name=gzip_lanes
#SBATCH --mem=1G
#SBATCH --time=05:00:00
set -e

LEVEL=@level@
for lane in lanes/*.fastq; do
  echo "compressing $lane"
  gzip -c -$LEVEL "$lane" > "$lane.gz"
done
