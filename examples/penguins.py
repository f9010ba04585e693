"""Fit a recipe on the Palmer penguins; show the features, what was learned, and the SQL."""

from pathlib import Path

import duckdb

import dbprep as dp

HERE = Path(__file__).parent

con = duckdb.connect()
con.read_csv(str(HERE / "penguins.csv"), na_values="NA").create("penguins")

fitted = dp.Pipeline.from_yaml(HERE / "penguins.yml").fit("penguins", con=con)
print(fitted)

print("\nThe first rows of the features:")
fitted.transform("penguins", con=con, training=True).limit(5).show(max_width=10_000, render_mode="columns")

print("The bins of body_mass_g:")
print(fitted.learned("discretize"))

print("The SQL, which needs neither Python nor dbprep:\n")
print(fitted.sql("penguins", con=con))
