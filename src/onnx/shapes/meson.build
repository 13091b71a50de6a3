# Now in ../ops.
