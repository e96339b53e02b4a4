#!/bin/bash
#SBATCH --job-name=build_rates
#SBATCH --mem=4G
#SBATCH --time=20
set -e

CC=gcc
OPT=-O@optimize@
$CC $OPT -g@debug@ -fPIC -c generated/rates.c -o rates.o
