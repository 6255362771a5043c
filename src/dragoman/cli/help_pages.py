"""How a command's help is laid out."""

import re
from typing import Any

from typer.core import TyperArgument, TyperCommand

from dragoman.cli.examples import EXAMPLES


class HelpedCommand(TyperCommand):
    """Shows arguments as they are typed, a whole summary, and examples that are never wrapped."""

    def get_short_help_str(self, limit: int = 0) -> str:
        return re.split(r"(?<=\.)\s", self.help or "")[0]

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        return ["[OPTIONS]", *map(_name, self._arguments())]

    def format_options(self, ctx: Any, formatter: Any) -> None:
        options = [each for each in self.get_params(ctx) if each not in self._arguments()]
        sections = {
            "Arguments": [(_name(each), each.help or "") for each in self._arguments()],
            "Options": [row for each in options if (row := each.get_help_record(ctx))],
        }
        for title, rows in sections.items():
            if rows:
                with formatter.section(title):
                    formatter.write_dl(rows)

    def format_epilog(self, ctx: Any, formatter: Any) -> None:
        with formatter.section("Examples"):
            for line in EXAMPLES[ctx.command_path.partition(" ")[2]]:
                formatter.write(f"  {line}\n")

    def _arguments(self) -> list[TyperArgument]:
        return [each for each in self.params if isinstance(each, TyperArgument)]


def _name(argument: TyperArgument) -> str:
    name = argument.metavar or str(argument.name).upper()
    return name if argument.required else f"[{name}]"
