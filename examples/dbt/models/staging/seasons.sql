select island, year, count(*) as penguins, median(body_mass_g) as body_mass_g
from {{ ref('penguins') }}
group by island, year
