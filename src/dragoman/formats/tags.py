"""Inline tags as OmegaT writes them in a segment: `<b0>`, `</b0>` and `<x1/>`."""

import re

TAG = re.compile(r"</?[a-zA-Z]{1,64}[0-9]{1,9}/?>")
_TAG_KEPT = re.compile(f"({TAG.pattern})")


def split_tags(text: str) -> list[str]:
    """Text and tags in turn, with text first and last.

    >>> split_tags("<b0>Save</b0> it")
    ['', '<b0>', 'Save', '</b0>', ' it']
    """
    return _TAG_KEPT.split(text)


def without_tags(text: str) -> str:
    return TAG.sub("", text) if "<" in text else text


def tag_name(tag: str) -> str:
    """What the two tags of a pair share."""
    return tag.strip("</>")


def letter_for(native: str) -> str:
    """The letter that names a tag: the first one of the markup that it stands for."""
    return next((mark.lower() for mark in native if mark.isascii() and mark.isalpha()), "f")


def refit(source: str, target: str, wanted_source: str) -> str | None:
    """The target for a source that differs from the wanted one only in the names of its tags.

    Where the wanted source has no tags, they are dropped. Any other difference gives None.

    >>> refit("<b0>Save</b0>", "<b0>Sichern</b0>", "<g3>Save</g3>")
    '<g3>Sichern</g3>'
    """
    had, wanted = split_tags(source), split_tags(wanted_source)
    if had[::2] == wanted[::2]:
        renamed = dict(zip(had[1::2], wanted[1::2]))
        return TAG.sub(lambda tag: renamed.get(tag[0], ""), target)
    if without_tags(source).strip() == wanted_source:
        return without_tags(target).strip()
    return None
