{{ config(materialized='table') }}

{{ dbprep_apply(ref('species_fit'), ref('train'), training=true) }}
