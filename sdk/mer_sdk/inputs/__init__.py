"""The kinds of input that a model can ask for, and the clip that each is made from."""
