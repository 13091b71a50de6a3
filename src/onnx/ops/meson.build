# The shape rules and kernels of operators.
