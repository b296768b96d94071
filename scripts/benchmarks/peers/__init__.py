"""The peers. Each module has a `measure` function, which runs in the peers' environment."""
