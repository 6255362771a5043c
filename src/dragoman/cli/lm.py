"""`dragoman lm`: n-gram language models."""

import typer

from dragoman.cli import lm_scoring, lm_training

app = typer.Typer(no_args_is_help=True, help="Train, query and compare n-gram language models.")
app.command()(lm_training.train)
app.command()(lm_training.count)
app.command()(lm_training.convert)
app.command()(lm_scoring.perplexity)
app.command()(lm_scoring.score)
app.command("next")(lm_scoring.next_words)
app.command()(lm_scoring.sample)
app.command()(lm_training.compare)
app.command()(lm_training.mix)
app.command()(lm_scoring.select)
