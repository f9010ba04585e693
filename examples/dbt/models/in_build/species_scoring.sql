{{ config(materialized='incremental') }}

{{ dbprep_apply(ref('species_fit'), ref('penguins')) }}
