"""XML files, read so that a problem can name its line."""

import math
from pathlib import Path
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from edge.data.files import read_bytes
from targets.errors import UserError


def read_xml(path: Path) -> Element:
    """Like ElementTree's, but tags are in lower case and each element has a `line` attribute."""
    builder, parser = TreeBuilder(), expat.ParserCreate()
    parser.buffer_text = True
    parser.StartElementHandler = lambda tag, own: builder.start(
        tag.lower(), own | {"line": str(parser.CurrentLineNumber)}
    )
    parser.EndElementHandler = lambda tag: builder.end(tag.lower())
    parser.CharacterDataHandler = builder.data
    try:
        parser.Parse(read_bytes(path).lstrip(), True)
    except (expat.ExpatError, ValueError, LookupError) as error:
        raise UserError(f"{path}: not valid XML ({error}); export it again") from error
    return builder.close()


def number_in(text: str | None) -> float:
    try:
        return float((text or "").replace(",", "."))
    except ValueError:
        return math.nan
