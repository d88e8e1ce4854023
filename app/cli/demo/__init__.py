"""The demo: two invented brands, fed through the real intake, on data of its own."""
