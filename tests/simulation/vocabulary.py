"""The few names that requests collide on, and canaries: words that can be searched for once they are erased."""

import re

CANARY = re.compile("cnry[0-9a-p]+q")

# One name extends another without being below it, and one sorts and matches unlike plain letters.
SCOPES = ("cnryaq", "cnryaq/cnrybq", "cnryaq/cnrybq/cnrycq", "cnryaq/É%_cnrydq", "cnryaq-cnryeq", "cnryfq/cnrygq")
ACCOUNTS = ("cnryaaq", "cnryabq", "cnryacq", "cnryadq")
IDS = ("cnrybaq", "Cnry/cnrybbq", "écnrybcq", "cnrybdq", "cnrybeq")
CLAIM_IDS = ("sys:cnrycaq", "sys:cnrycbq", "sys:Z/cnryccq", "sys:cnrycdq")
ABOUTS = ("cnrydaq", "cnrydbq")
DIMENSIONS = ("cnryeaq", "cnryebq")
EVIDENCE_IDS = ("cnryfaq", "cnryfbq")
BATCHES = (None, None, "cnrygaq", "cnrygbq")
RUNS = ("cnryhaq", "cnryhbq", "cnryhcq", "cnryhdq")
WORDS = ("walnut", "harbor", "violin")
LAYERS = ("semantic", "episodic", "procedural", "procedural", "prospective", "working")
STATUSES = ("candidate", "admitted", "rejected", "suspended", "superseded", "retracted", "promoted")
# As text these sort unlike their instants, and two are the same instant.
TIMES = ("2026-03-01T09:00:00Z", "2026-03-01T10:00:00+02:00", "2026-03-01T08:00:00Z", "2026-03-01T07:30:00-05:00")


def canaries_in(text):
    return set(CANARY.findall(text))
