#!/bin/bash
#SBATCH --job-name=map_ont
#SBATCH --mem=32G
#SBATCH --time=12:00:00
set -e

# shellcheck source=/dev/null
source ./settings.sh

minimap2 -t 1 -c -x map-ont -w "$WINDOW" -K "$BATCH" "$GENOME" "$READS" > mapped.paf
