version: 2
sources:
  - name: palmer
    tables:
      - name: penguins
        config:
          external_location: "read_csv('../penguins.csv', nullstr = 'NA')"
