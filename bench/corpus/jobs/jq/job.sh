#!/bin/bash
#SBATCH --job-name=by_day
#SBATCH --mem=16G
#SBATCH --time=02:00:00
set -euo pipefail

INPUT=dump/posts.jsonl
jq -c --argjson least @least@ 'select(.value >= $least)' "$INPUT" |
  jq -s 'group_by(.day) | map({day: .[0].day, posts: length})' > by_day.json
