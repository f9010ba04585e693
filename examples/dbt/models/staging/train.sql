select * from {{ ref('penguins') }} where year <= 2008
