"""How results look to people, where the general rendering will not do. Found by the operation's name."""
