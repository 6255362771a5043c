"""`dragoman cache`: the compiled kernels."""

import typer

from dragoman.core.cache_folder import cache_folder, clear_cache

app = typer.Typer(no_args_is_help=True, help="Manage the code compiled for this machine.")


@app.command()
def path() -> None:
    """Print the folder that holds it."""
    print(cache_folder())


@app.command()
def clear() -> None:
    """Delete it; it is compiled again when next needed."""
    clear_cache()
