# yaml-language-server: $schema=../../dbprep/recipe.schema.json
key: flight_id
carry: day
target: arr_delay
target_kind: number
steps:
  - impute: {columns: [air_time], strategy: median}
  - standardize
  - target_encode: {columns: [dest]}
  - one_hot: {columns: [carrier, origin], min_count: 20}
