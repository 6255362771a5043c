import sys

# These fork, and use Linux's limits and devices.
collect_ignore = [] if sys.platform == "linux" else ["test_damage.py", "test_writing.py"]
