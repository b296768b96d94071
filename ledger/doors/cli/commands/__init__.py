"""The commands that are more than one operation of the catalogue. `subcommands.MODULES` lists them."""
