"""Commands that are not operations, one to a module, found by file name."""
