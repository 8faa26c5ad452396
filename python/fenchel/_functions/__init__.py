"""Functions. They describe shapes and parameters; the extension does the arithmetic."""
