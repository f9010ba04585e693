#!/bin/sh
# Usage: nightly.sh BATCH.csv
# Fits once, stops if the batch has drifted, and merges it into the table `features`. It is safe to run again.
set -eu

[ -f flights.json ] || dbprep fit "$(dirname "$0")/flights.yml" --source train.parquet --save flights.json
dbprep check flights.json --source "$1"
dbprep apply flights.json --source "$1" --db warehouse.duckdb --to features --mode merge --memory-limit 1GB
