"""The demo: three invented brands, fed through the real intake, on data of its own."""
