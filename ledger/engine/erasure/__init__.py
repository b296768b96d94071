"""The mechanics of erasure: removing content, purging a large forget in pieces, and scrubbing the files."""
