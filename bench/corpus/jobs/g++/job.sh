#!/bin/bash
#SBATCH --job-name=compile
#SBATCH --mem=8G
#SBATCH --time=00:30:00

g++ -std=c++@standard@ -O@optimize@ -c src/cells.cpp -o cells.o
