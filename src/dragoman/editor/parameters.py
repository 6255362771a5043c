"""What the editor's routes take and give."""

from typing import Annotated, Any

from fastapi import Body, Depends, Request

from dragoman.editor.server import Text
from dragoman.editor.session import Session


async def _session(request: Request) -> Session:
    return request.app.state.session


Open = Annotated[Session, Depends(_session)]
Field = Annotated[Text, Body(embed=True)]
Json = dict[str, Any]
