#!/bin/bash
export GENOME=ref/@reference@/genome.fa
export READS=nanopore/pass.fastq
export WINDOW=@window@
export BATCH=@batch@
