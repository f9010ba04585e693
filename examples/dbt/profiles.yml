penguins:
  target: local
  outputs:
    local:
      type: duckdb
      path: penguins.duckdb
