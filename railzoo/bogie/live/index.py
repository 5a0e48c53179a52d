"""The index of passes, as a page and as CSV."""

import logging
import time
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path

from railzoo.bogie.findings import DOUBTFUL, IMMEDIATE, PIT_STOP
from railzoo.bogie.live.records import BlindTime, FindingNote, PassRecord, iso_time, timestamp_of
from railzoo.core.findings import GAPS
from railzoo.io.tables import write_csv
from railzoo.report.page import write_page

log = logging.getLogger(__name__)

INDEX, PASSES_TABLE = "index.html", "passes.csv"
SHOWN_ROWS, SHOWN_EARLIER = 500, 5  # the latest: on the page, and of one vehicle's findings
RENEW_S, STALE_S = 60, 300  # the page of a running watch is written so often, and warns at that age
HEADINGS = [
    *("pass", "source", "started_at", "status", "vehicles", "bogies"),
    *("immediate", "next_pit_stop", "doubtful", "findings", "earlier_findings", "not_inspected"),
]

Earlier = list[tuple[PassRecord, FindingNote]]


def write_index(
    folder: Path,
    passes: Sequence[PassRecord],
    blind_times: Sequence[BlindTime],
    is_watching: bool,
    tables: bool,
) -> None:
    """Write `index.html`, and with `tables` also `passes.csv` and `not_inspected.csv`."""
    in_order = sorted(passes, key=lambda r: (not r.started_at, timestamp_of(r.started_at)))
    earlier = earlier_findings(in_order)
    write_page(
        "passes.html",
        folder / INDEX,
        name=folder.absolute().name,
        passes=in_order[::-1],
        blind_times=blind_times[::-1],
        earlier=earlier,
        actions=Counter(finding.action for record in passes for finding in record.findings),
        shown=SHOWN_ROWS,
        describe=describe,
        written_at=iso_time(time.time()),
        stale_s=STALE_S if is_watching else None,
    )
    if not tables:
        return
    try:
        write_csv(folder / PASSES_TABLE, HEADINGS, (_row(r, earlier[r.name]) for r in in_order))
        rows = ([blind.start, blind.end, blind.cause, blind.reason] for blind in blind_times)
        write_csv(folder / GAPS, ["start", "end", "cause", "reason"], rows)
    except PermissionError as error:  # Excel holds an open file, and trains keep coming
        log.warning("%s is not up to date: close it. The next pass renews it.", error.filename2)


def earlier_findings(in_order: Sequence[PassRecord]) -> dict[str, Earlier]:
    """For each pass by name, what earlier passes found on its vehicles, the latest first.

    A fault that was found again and again is given once, or it would crowd out the others.
    """
    by_vehicle, earlier = defaultdict[str, Earlier](list), {}
    for record in in_order:
        earlier[record.name] = [
            entry
            for vehicle in record.vehicle_ids
            for entry in by_vehicle[vehicle][: -SHOWN_EARLIER - 1 : -1]
        ]
        for finding in record.findings:
            if vehicle := finding.vehicle_id:
                fault = _fault(record, finding)
                others = [e for e in by_vehicle[vehicle] if e[0] is record or _fault(*e) != fault]
                by_vehicle[vehicle] = [*others, (record, finding)]
    return earlier


def _fault(record: PassRecord, finding: FindingNote) -> tuple[object, ...]:
    """What tells it from the vehicle's other faults, wherever in a train that vehicle runs."""
    is_front = finding.bogie % 2
    return record.side_seen, is_front, finding.part, finding.part_number, finding.label


def describe(finding: FindingNote) -> str:
    """Such as `vehicle 2, bogie 3: wheel 1 missing`."""
    what = f"{finding.part} {finding.part_number} " if finding.part_number else ""
    vehicle = finding.vehicle_id or finding.vehicle
    return f"vehicle {vehicle}, bogie {finding.bogie}: {what}{finding.label}"


def _row(record: PassRecord, earlier: Earlier) -> list[object]:
    return [
        *(record.name, record.source, record.started_at, record.status),
        *(record.vehicles, record.bogies, *map(record.count, (IMMEDIATE, PIT_STOP, DOUBTFUL))),
        "; ".join(f"{describe(finding)} ({finding.action})" for finding in record.findings),
        "; ".join(f"{describe(finding)} ({other.name})" for other, finding in earlier),
        "; ".join(record.not_inspected),
    ]
