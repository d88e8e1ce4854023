"""Reading a file of generic records, by its profile."""
