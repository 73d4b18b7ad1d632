# Click rates from an ad server's export.
decisions: 200000
world:
  arms_csv: from-csv.csv
