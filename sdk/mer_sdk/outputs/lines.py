"""Results as lines of text, one a result, so that they can be printed as they come."""

import json
from dataclasses import asdict

from mer_sdk.outputs.words import count, describe_movement
from mer_sdk.types import Event, Prediction, Summary

_PREDICTION = "{:<9} {:>10}  {}"
_TIMING = "{:>4} {:>8} {:>8} {:>8}  {:<6} "

PREDICTION_HEADER = _PREDICTION.format("label", "confidence", "movement")
EVENT_HEADER = _TIMING.format("face", "onset s", "apex s", "offset s", "kind") + PREDICTION_HEADER


def json_line(source: str, result: Prediction) -> str:
    return json.dumps({"source": source, **asdict(result)})


def prediction_row(prediction: Prediction) -> str:
    confidence = "-" if prediction.label is None else f"{prediction.confidence:.2f}"
    row = _PREDICTION.format(prediction.label or "-", confidence, describe_movement(prediction))
    return row.rstrip()


def event_row(event: Event) -> str:
    """A + after the kind marks an event that was still going on when it was cut off."""
    times = (f"{time_s:.2f}" for time_s in (event.onset_s, event.apex_s, event.offset_s))
    kind = event.kind + "+" * event.truncated
    return _TIMING.format(event.face_id, *times, kind) + prediction_row(event)


def summary_line(summary: Summary, events: int) -> str:
    read = f"{count(summary.frames, 'frame')} ({summary.seconds:.1f} s)"
    if not summary.faces:
        parts = [f"no face found in {read}"]
    else:
        parts = [f"{count(events, 'event')} from {count(summary.faces, 'face')} in {read}"]
        if lost := unusable_line(summary):
            parts.append(f"not judged in full: {lost}")
    if summary.dropped_frames:
        parts.append(f"{count(summary.dropped_frames, 'frame')} dropped")
    if summary.retimed_frames:
        parts.append(f"{count(summary.retimed_frames, 'timestamp')} repaired")
    return "; ".join(parts)


def unusable_line(summary: Summary) -> str:
    return ", ".join(f"{cause} {s:.1f} s" for cause, s in summary.unusable_s.items() if s >= 0.05)
