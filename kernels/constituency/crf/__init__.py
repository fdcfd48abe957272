"""The forests and features of the log-linear grammar."""
