"""An erasure while another process is in the middle of a long read."""

import time
from collections.abc import Callable
from typing import Any

from ledger import Ledger
from scripts.fault_scenarios.children import Child
from scripts.fault_scenarios.harness import Figures, Site, fill, require, require_sound, revisions


def erase_under_a_long_reader(site: Site) -> Figures:
    db = site.new_database()

    def read_for_ever(tell: Callable[[Any], None]) -> None:
        Ledger.open(db, create=False).verify(progress=lambda *_: (tell("reading"), time.sleep(3600)))

    with Ledger.open(db) as ledger:
        fill(ledger, "doomed", 200, "canary")
        with Child(read_for_ever) as reader:
            reader.hear()
            began = time.monotonic()
            complete = ledger.forget("doomed").complete
            seconds = time.monotonic() - began
            require(complete != site.files_hold(db, "canary"), "`complete` is wrong about the files")
            require(not revisions(ledger, "doomed"), "a later read shows erased memories")
            require_sound(ledger)
    require(not site.files_hold(db, "canary"), "the scrub on close left erased text, though the reader was dead")
    return {"complete at once": complete, "seconds to answer": f"{seconds:.1f}"}
