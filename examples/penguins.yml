# dbprep run examples/penguins.yml --source examples/penguins.csv --to features.parquet
target: species
carry: year
steps:
  - impute: {columns: {kind: numeric}, strategy: median}
  - discretize: {columns: [body_mass_g], bins: 3}
  - standardize: {columns: {kind: numeric}}
  - one_hot: {columns: {kind: categorical}}
