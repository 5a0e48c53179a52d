"""The public Python functions. Each command is a thin call of one."""
