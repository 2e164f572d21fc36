"""The rules of an execution, by subject. None of them does I/O."""
