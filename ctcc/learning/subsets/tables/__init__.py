"""Tables of metrics as files: reading those of users, and writing the store as one."""
