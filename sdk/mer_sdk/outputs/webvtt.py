"""Events as WebVTT subtitles."""

import html
from collections.abc import Iterable

from mer_sdk.outputs.words import clock, describe_movement, headline, writable
from mer_sdk.types import Event


def to_webvtt(events: Iterable[Event]) -> str:
    """A cue for each event, from its onset to its offset."""
    blocks = ["WEBVTT"]
    for event in sorted(events, key=lambda event: event.onset_s):
        lines = [f"face {event.face_id}: {headline(event)}", describe_movement(event)]
        text = "\n".join(html.escape(writable(line), quote=False) for line in lines if line)
        blocks.append(f"{clock(event.onset_s)} --> {clock(event.offset_s)}\n{text}")
    return "\n\n".join(blocks) + "\n"
