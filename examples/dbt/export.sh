#!/bin/sh
# Writes the frozen models from the fits. With --check, it only tells whether they are current.
set -eu
dbprep dbt export fits/penguins.json --recipe recipes/penguins.yml --ref penguins --name penguin_features "$@"
dbprep dbt export fits/seasons.json --recipe recipes/seasons.yml --ref seasons --name season_features \
  --materialized incremental "$@"
