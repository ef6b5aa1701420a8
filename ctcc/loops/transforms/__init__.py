"""The steps of a schedule. Each turns a loop into statements that do the same, or raises Refusal."""
