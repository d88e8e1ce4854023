"""Importing files: from an upload, through its preview and its job, to undoing it."""
