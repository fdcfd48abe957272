"""Brown clustering."""
