"""The log-linear context-free grammar."""
