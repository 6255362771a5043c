"""Decision rules that choose by agreement among candidates."""
