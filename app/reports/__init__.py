"""The reports. Each has a module or a folder, and starts from the scope and the measures in `common`."""
