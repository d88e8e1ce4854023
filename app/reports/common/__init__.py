"""What the reports share: their scope, their measures, and the formatting of their sentences."""
