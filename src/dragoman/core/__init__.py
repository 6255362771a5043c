"""What every layer shares: compiling, threads, containers, files, errors and progress."""
