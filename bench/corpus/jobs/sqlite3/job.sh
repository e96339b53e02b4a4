#!/bin/bash
#SBATCH --job-name=load_db
#SBATCH --mem=8G
#SBATCH --time=04:00:00
set -e

sqlite3 -bail events.db > top_items.txt <<SQL
PRAGMA journal_mode = OFF;
PRAGMA synchronous = OFF;
PRAGMA cache_size = -@cache_kib@;
PRAGMA temp_store = @temp_store@;
.import --csv $1 events
CREATE INDEX by_user ON events(user, day);
SELECT item, count(*), avg(value) FROM events GROUP BY item ORDER BY 2 DESC LIMIT 100;
SQL
