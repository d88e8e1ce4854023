"""The classifier, and the steps that it is made of."""
