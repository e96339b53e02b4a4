#!/bin/bash
#SBATCH --job-name=bz
#SBATCH --mem=1G
#SBATCH --time=03:00:00
set -o pipefail

tar cf - export | bzip2 -@level@ > export.tar.bz2
