"""The built-in games. Each folder is registered as an outside package's would be."""
