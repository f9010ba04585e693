target: species
key: id
carry: year
steps:
  - impute: {columns: {kind: numeric}, strategy: median}
  - standardize
  - one_hot
