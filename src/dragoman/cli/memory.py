"""`dragoman memory`: searching and converting translation memories."""

import json
import sys
from collections.abc import Iterator
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated, Any

import typer

from dragoman.cli.options import Encoding, Json, Output

if TYPE_CHECKING:
    from dragoman.memory.memory import Match

app = typer.Typer(no_args_is_help=True, help="Search, merge and reverse translation memories.")


class Form(StrEnum):
    TMX = "tmx"
    XLIFF = "xliff"
    PO = "po"
    TSV = "tsv"


Files = Annotated[
    list[str], typer.Argument(help="TMX, XLIFF, PO or TSV files.", metavar="MEMORY...")
]
Source = Annotated[
    str, typer.Option(help="Source language. [default: the first file's]", metavar="CODE")
]
Target = Annotated[
    str, typer.Option(help="Target language. [default: the first file's]", metavar="CODE")
]
Kind = Annotated[
    Form | None, typer.Option("--format", help="Of the memories. [default: by their names]")
]
Top = Annotated[int, typer.Option(min=1, help="Most results to show.", metavar="N")]
Tsv = Annotated[
    bool, typer.Option("--tsv", help="Write TSV. [default: TMX, unless the output ends in .tsv]")
]


@app.command()
def search(
    memories: Files,
    text: Annotated[
        list[str] | None,
        typer.Option(help="A sentence to look up; repeat for several.", metavar="TEXT"),
    ] = None,
    queries: Annotated[
        str, typer.Option(help="Sentences, one a line, if there is no --text.", metavar="FILE")
    ] = "-",
    source: Source = "",
    target: Target = "",
    top: Top = 5,
    minimum: Annotated[
        int, typer.Option(min=1, max=100, help="Lowest score to show.", metavar="N")
    ] = 30,
    as_json: Json = False,
    kind: Kind = None,
    output: Output = "-",
    encoding: Encoding = "utf-8",
) -> None:
    """Find exact and fuzzy matches. With --json, each sentence gives one line."""
    from dragoman.core.input import read_lines
    from dragoman.core.output import write_lines
    from dragoman.memory.memory import Memory

    memory = Memory.read(*memories, source=source, target=target, kind=kind, encoding=encoding)

    def lines() -> Iterator[str]:
        for query in text or read_lines(queries, encoding):
            matches = memory.matches(query, top, minimum)
            if as_json:
                yield as_line({"query": query, "matches": [each.as_dict() for each in matches]})
            else:
                yield query
                yield from match_lines(matches) if matches else ["  no match"]

    write_lines(output, lines())


@app.command()
def concordance(
    text: Annotated[str, typer.Argument(help="Words to find, in any letter case.")],
    memories: Files,
    in_target: Annotated[bool, typer.Option("--in-target", help="Search translations.")] = False,
    model: Annotated[
        str | None, typer.Option(help="Mark the aligned words too.", metavar="MODEL")
    ] = None,
    source: Source = "",
    target: Target = "",
    top: Top = 20,
    as_json: Json = False,
    kind: Kind = None,
    output: Output = "-",
    encoding: Encoding = "utf-8",
) -> None:
    """Show how a word or phrase has been translated."""
    from dragoman.core.output import write_lines
    from dragoman.memory.memory import Memory

    memory = Memory.read(*memories, source=source, target=target, kind=kind, encoding=encoding)
    link = None
    if model:
        from dragoman.project.word_links import word_linker
        from dragoman.translator.translator import load

        link = word_linker(load(model))
    hits = memory.concordance(text, in_target=in_target, top=top, link=link)
    if not hits:
        print(f"Nothing in the memory has {text!r}.", file=sys.stderr)
    rows = [
        as_line(
            {"source": entry.source, "target": entry.target, "origin": entry.origin}
            | {"source_spans": in_source, "target_spans": in_translation}
        )
        if as_json
        else f"{_marked(entry.source, in_source)}\t{_marked(entry.target, in_translation)}"
        for entry, in_source, in_translation in hits
    ]
    write_lines(output, rows)


@app.command()
def merge(
    memories: Files,
    output: Output = "-",
    source: Source = "",
    target: Target = "",
    keep_duplicates: Annotated[
        bool, typer.Option("--keep-duplicates", help="Keep pairs that repeat.")
    ] = False,
    tsv: Tsv = False,
    kind: Kind = None,
    encoding: Encoding = "utf-8",
) -> None:
    """Write one or more memories as one, without repeated pairs."""
    from dragoman.memory.merging import merge_files

    options: dict[str, Any] = {"tsv": tsv, "kind": kind, "encoding": encoding}
    merge_files(memories, output, (source, target), keep_duplicates=keep_duplicates, **options)


@app.command()
def reverse(
    memories: Files,
    output: Output = "-",
    source: Source = "",
    target: Target = "",
    tsv: Tsv = False,
    kind: Kind = None,
    encoding: Encoding = "utf-8",
) -> None:
    """Write memories with source and target swapped. --source is the source before the swap."""
    from dragoman.memory.merging import merge_files

    options: dict[str, Any] = {"tsv": tsv, "kind": kind, "encoding": encoding}
    merge_files(memories, output, (source, target), reverse=True, **options)


def as_line(fields: object) -> str:
    return json.dumps(fields, ensure_ascii=False)


def match_lines(matches: list["Match"]) -> Iterator[str]:
    forms = {"same": "{}", "removed": "[-{}-]", "added": "{{+{}+}}"}
    for match in matches:
        label = "exact" if match.exact and not match.entry.penalty else str(match.scores)
        diff = "".join(forms[kind].format(text) for kind, text in match.diff)
        changed = f"  (changed: {', '.join(match.cautions)})" if match.cautions else ""
        yield f"  {label:<13}{diff}{changed}"
        yield f"  {'':<13}{match.target}"


def _marked(text: str, spans: list[tuple[int, int]]) -> str:
    for start, end in reversed(spans):
        text = f"{text[:start]}[{text[start:end]}]{text[end:]}"
    return " ".join(text.split())
