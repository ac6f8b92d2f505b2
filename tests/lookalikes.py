"""Tiny invented corpora, laid out and annotated in the manner of the real ones."""

from dataclasses import dataclass
from functools import cache

import cv2
from openpyxl import Workbook

from footage import expression, film, person, stranger
from mer_trainer.synthesis.clips import write_video

ONSET, APEX, OFFSET = 2, 4, 6
"""Where the expression lies among a recording's frames, counted from 0."""


@dataclass(frozen=True)
class Event:
    subject: int
    take: int
    valence: str
    emotion: str
    aus: object


EVENTS = [
    Event(subject, take, *what)
    for subject in (1, 2)
    for take, what in enumerate([("positive", "happiness", 12), ("negative", "disgust", "4+L9")], 1)
]


@cache
def recording(subject, valence):
    """Eight frames, each with its number in the brightness of a corner."""
    action = expression(valence, ONSET / 30, seconds=(OFFSET - ONSET + 0.5) / 30)
    frames = film(action, seconds=8 / 30, who=(person, stranger)[subject - 1](), sway=0.002)
    for index, frame in enumerate(frames):
        frame[:16, :16] = 16 * (index + 4)
    return frames


def number_of(grey):
    return round(grey[:8, :8].mean() / 16) - 4


def save_frames(folder, name, event, first, *, cut=True, cropped=False):
    """Pictures numbered so that the whole recording would start at `first`."""
    folder.mkdir(parents=True)
    for index, frame in enumerate(recording(event.subject, event.valence)):
        if not cut or ONSET <= index <= OFFSET:
            picture = frame[58:246, 68:220] if cropped else frame
            cv2.imwrite(str(folder / name.format(first + index)), picture)


def save_workbook(path, *sheets):
    book = Workbook()
    book.remove(book.active)
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    book.save(path)


def moments(first):
    return [first + ONSET, first + APEX, first + OFFSET]


def casme(folder):
    rows = [["Subject", "Filename", "", "OnsetF", "ApexF1", "ApexF2", "OffsetF", "AU", "Emotion"]]
    for e in EVENTS:
        subject, clip, (onset, apex, offset) = f"{e.subject:02}", f"EP0{e.take}_01f", moments(96)
        save_frames(folder / f"CASME_raw_selected/sub{subject}/{clip}", clip + "-{}.jpg", e, 96)
        rows.append([subject, clip, "", onset, apex, "\\", offset, e.aus, e.emotion])
    save_workbook(folder / "CASME-coding.xlsx", rows)


CASME2_HEADER = [
    *["Subject", "Filename", "", "OnsetFrame", "ApexFrame", "OffsetFrame", ""],
    *["Action Units", "Estimated Emotion"],
]


def casme2(folder, copy="CASME2_RAW_selected"):
    rows = [CASME2_HEADER]
    for e in EVENTS:
        subject, clip = f"{e.subject:02}", f"EP0{e.take}_01f"
        place = folder / copy / f"sub{subject}" / clip
        if copy == "CASME2_compressed":
            place.parent.mkdir(parents=True, exist_ok=True)
            write_video(place.with_suffix(".avi"), recording(e.subject, e.valence), 200)
        else:
            save_frames(place, "img{}.jpg", e, 1, cropped=copy == "Cropped")
        rows.append([subject, clip, "", *moments(1), "", e.aus, e.emotion])
    save_workbook(folder / "CASME2-coding-20140508.xlsx", rows)
    objective = [["Subject", "Filename", "Objective Class"], *[[*r[:2], 1] for r in rows[1:]]]
    save_workbook(folder / "CASME2-ObjectiveClasses.xlsx", objective)


def casme_squared(folder):
    rows, videos = [], [["0502", "happy1"], ["0101", "disgust1"]]
    for e in EVENTS:
        number, (code, video) = 14 + e.subject, videos[e.take - 1]
        place = folder / f"rawpic/s{number}/{number}_{code}film"
        save_frames(place, "img{:03}.jpg", e, 1, cut=False)
        cells = [e.subject, f"{video}_1", *moments(1), e.aus, e.valence]
        rows += [[*cells, "micro-expression", e.emotion]]
    rows += [[2, "disgust1_2", 1, 5, 0, 4, "negative", "macro-expression", "disgust"]]
    subjects = [[14 + e.subject, f"s{14 + e.subject}", e.subject] for e in EVENTS]
    save_workbook(folder / "CAS(ME)^2code_final.xlsx", rows, subjects, videos)


def casme3(folder):
    rows = [["Subject", "Filename", "Onset", "Apex", "Offset", "AU", "Objective class", "emotion"]]
    for e in EVENTS:
        subject, video = f"spNO.{e.subject}", "ab"[e.take - 1]
        for kind in ("depth", "frame"):
            save_frames(folder / f"Part_A_ME_clip/{kind}/{subject}_{video}_99", "{}.jpg", e, 97)
        emotion = e.emotion.replace("happiness", "happy")
        rows.append([subject, video, *map(str, moments(97)), e.aus, "I", emotion])
    save_workbook(folder / "cas(me)3_part_A_ME_label_JpgIndex_v2.xlsx", rows)


def samm(folder):
    header = ["Subject", "Filename", "Onset Frame", "Apex Frame", "Offset Frame", "Micro"]
    rows = [["FACS codes"], [], [*header, "Action Units", "Estimated Emotion"]]
    for e in EVENTS:
        subject, clip = f"{e.subject:03}", f"{e.subject:03}_{e.take}_1"
        save_frames(folder / f"SAMM/{subject}/{clip}", subject + "_{:04}.jpg", e, 9996)
        rows.append([subject, clip, *moments(9996), "Micro - 1/2", e.aus, e.emotion.title()])
    save_workbook(folder / "SAMM_Micro_FACS_Codes_v2.xlsx", rows)


def samm_lv(folder):
    rows = [["Long videos"], ["Subject", "Filename", "Onset", "Apex", "Offset", "Type"]]
    rows[1].append("Action Units")
    for e in EVENTS:
        video, kind = f"{e.subject:03}_{e.take}", ["Macro", "Micro - 1/2"][e.take - 1]
        save_frames(folder / f"SAMM_longvideos/{video}", video + "_{:04}.jpg", e, 1, cut=False)
        rows.append([f"{e.subject:03}", f"{video}_1", *moments(1), kind, e.aus])
    save_workbook(folder / "SAMM_LongVideos_V2_Release.xlsx", rows)


def smic(folder):
    for e in EVENTS:
        place = f"s{e.subject}/micro/{e.valence}/s{e.subject}_{e.valence[:2]}_01"
        for camera in ("HS", "NIR"):
            save_frames(folder / "SMIC_all_raw" / camera / place, "image{}.bmp", e, 17581039)
    save_frames(folder / "SMIC_all_raw/HS/s1/non_micro/s1_n1", "image{}.bmp", EVENTS[0], 1)


def smic_e(folder):
    rows = [["Subject", "Filename", "", "OnsetF", "OffsetF", "Onset2F", "Offset2F", "Emotion"]]
    for e in EVENTS:
        clip = f"s{e.subject}_{e.valence[:2]}_01"
        save_frames(folder / f"HS_long/s{e.subject}/{clip}", "image{}.jpg", e, 600, cut=False)
        rows.append([e.subject, clip, "", 600 + ONSET, 600 + OFFSET, "", "", e.valence])
    save_workbook(folder / "SMIC-HS-E_annotation.xlsx", rows)


def mmew(folder, by_subject=False):
    rows = [[*filter(None, CASME2_HEADER), "remarks"]]
    for e in EVENTS:
        clip = f"S{e.subject:02}-0{e.take}-001"
        place = folder / "Micro_Expression" / (clip[:3] if by_subject else "") / e.emotion / clip
        save_frames(place, "{}.jpg", e, 1 - ONSET)
        rows.append([e.subject, clip, *moments(1 - ONSET), e.aus, e.emotion])
    save_workbook(folder / "MMEW_Micro_Exp.xlsx", rows)


WRITERS = [casme, casme2, casme_squared, casme3, samm, samm_lv, smic, smic_e, mmew]
