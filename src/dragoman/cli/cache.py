"""`dragoman cache`: the compiled kernels."""

import typer

from dragoman.core.cache_folder import cache_folder, clear_cache

app = typer.Typer(no_args_is_help=True, help="Manage the code compiled for this machine.")


@app.command()
def path() -> None:
    """Print the folder that holds the compiled code."""
    print(cache_folder())


@app.command()
def clear() -> None:
    """Delete the compiled code, which is compiled again when next needed."""
    clear_cache()
