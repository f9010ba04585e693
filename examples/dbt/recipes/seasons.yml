key: [island, year]
steps:
  - lag: {columns: [body_mass_g], by: island, order_by: year}
  - standardize: {columns: [penguins]}
