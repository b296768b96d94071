"""Each action turns a posted form into an operation of the catalogue, and says what was done."""
