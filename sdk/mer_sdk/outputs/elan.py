"""Events as an ELAN annotation file (EAF 3.0)."""

import itertools
import mimetypes
import os
from collections.abc import Callable, Iterable
from datetime import datetime, timezone
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from mer_sdk.frames.naming import Source, describe
from mer_sdk.outputs.words import likely_units, writable
from mer_sdk.types import Event

_SCHEMA = {
    "xmlns:xsi": "http://www.w3.org/2001/XMLSchema-instance",
    "xsi:noNamespaceSchemaLocation": "http://www.mpi.nl/tools/elan/EAFv3.0.xsd",
}
# Each is a tier that hangs from a face's own, so that ELAN can search and count it separately.
_DETAILS: dict[str, Callable[[Event], str]] = {
    "kind": lambda event: event.kind,
    "confidence": lambda event: f"{event.confidence:.2f}",
    "action units": lambda event: "+".join(likely_units(event)),
    "apex ms": lambda event: str(_ms(event.apex_s)),
}


def to_elan(events: Iterable[Event], source: Source) -> str:
    """A tier for each face, labelled from onset to offset. A video file is linked as its media."""
    now = datetime.now(timezone.utc).isoformat(timespec="seconds")
    document = Element(
        "ANNOTATION_DOCUMENT", _SCHEMA, AUTHOR="mer-sdk", DATE=now, FORMAT="3.0", VERSION="3.0"
    )
    _add_header(document, source)
    order = SubElement(document, "TIME_ORDER")
    ids = (f"a{number}" for number in itertools.count(1))

    for name, members in _tiers(events).items():
        tier = SubElement(document, "TIER", TIER_ID=name, LINGUISTIC_TYPE_REF="event")
        parents = {next(ids): event for event in members}
        for parent, event in parents.items():
            links = {
                "TIME_SLOT_REF1": _add_slot(order, event.onset_s),
                "TIME_SLOT_REF2": _add_slot(order, event.offset_s),
            }
            _annotate(tier, "ALIGNABLE_ANNOTATION", parent, links, event.label or "movement")
        for detail, value in _DETAILS.items():
            child = {"TIER_ID": f"{name} {detail}", "PARENT_REF": name}
            tier = SubElement(document, "TIER", child, LINGUISTIC_TYPE_REF="detail")
            for parent, event in parents.items():
                links = {"ANNOTATION_REF": parent}
                _annotate(tier, "REF_ANNOTATION", next(ids), links, value(event))

    order[:] = sorted(order, key=lambda slot: int(slot.attrib["TIME_VALUE"]))
    _add_tier_types(document)
    indent(document)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(document, "unicode")}\n'


def _tiers(events: Iterable[Event]) -> dict[str, list[Event]]:
    """A tier's annotations may not overlap, so an event within another goes on a further tier."""
    tiers: dict[str, list[Event]] = {}
    for event in sorted(events, key=lambda event: (event.face_id, event.onset_s)):
        for number in itertools.count(1):
            name = f"face {event.face_id}" + (f" ({number})" if number > 1 else "")
            members = tiers.setdefault(name, [])
            if not members or members[-1].offset_s <= event.onset_s:
                members.append(event)
                break
    return tiers


def _add_header(document: Element, source: Source) -> None:
    header = SubElement(document, "HEADER", MEDIA_FILE="", TIME_UNITS="milliseconds")
    if not isinstance(source, int) and os.path.isfile(source):  # noqa: PTH113 (URLs are no paths)
        url = Path(source).resolve().as_uri()
        kind = mimetypes.guess_type(url)[0] or "video/*"
        SubElement(header, "MEDIA_DESCRIPTOR", MEDIA_URL=url, MIME_TYPE=kind)
    SubElement(header, "PROPERTY", NAME="source").text = writable(describe(source))


def _add_slot(order: Element, time_s: float) -> str:
    slot = f"ts{len(order) + 1}"
    SubElement(order, "TIME_SLOT", TIME_SLOT_ID=slot, TIME_VALUE=str(_ms(time_s)))
    return slot


def _add_tier_types(document: Element) -> None:
    stereotype = "Symbolic_Association"
    SubElement(document, "LINGUISTIC_TYPE", LINGUISTIC_TYPE_ID="event", TIME_ALIGNABLE="true")
    detail = {"LINGUISTIC_TYPE_ID": "detail", "TIME_ALIGNABLE": "false"}
    SubElement(document, "LINGUISTIC_TYPE", detail, CONSTRAINTS=stereotype)
    SubElement(document, "CONSTRAINT", STEREOTYPE=stereotype, DESCRIPTION="One for each parent")


def _annotate(tier: Element, kind: str, name: str, links: dict[str, str], value: str) -> None:
    annotation = SubElement(SubElement(tier, "ANNOTATION"), kind, links, ANNOTATION_ID=name)
    SubElement(annotation, "ANNOTATION_VALUE").text = writable(value)


def _ms(time_s: float) -> int:
    return round(time_s * 1000)
