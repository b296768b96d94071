"""Each page is a function of a `Visit`."""
