"""Hostile text in every field, on every page, at a phone's width."""

from urllib.parse import urlencode

from ledger.doors.console.routes import PAGES

CLOSERS = "</textarea></title></pre></script>"


def hostile(field):
    """It has no slash, so that it can be a scope's segment too."""
    return f"""{field}"'><script>alert(1)<\\script><img src=x onerror=alert(1)>{{{{7*7}}}}"""


def fill_with_hostile_text(ledger):
    """Returns the scope, and the fields that were filled."""
    used = set()

    def text(field, closers=CLOSERS):
        used.add(field)
        return hostile(field) + closers

    scope = f"acme/{text('scope', '')}"
    ledger.grant("acme", account=text("author"), role="steward")
    author = ledger.as_account(text("author"))
    refs = [
        {"kind": "url", "ref": "javascript:alert(1)", "digest": text("digest")},
        {"kind": "url", "ref": " JaVaScRiPt:alert(1)//https://example.org", "digest": "d"},
        {"kind": "url", "ref": 'https://example.org/"onmouseover="alert(1)', "digest": "d"},
        {"kind": "memory", "ref": text("ref"), "digest": "d"},
    ]
    old, new, promoted = (f"sys:{text(name)}" for name in ("old", "new", "promoted"))
    for id in (old, promoted):
        author.propose(scope, id=id, text=text("claim"), evidence_refs=refs, admission=text("admission"))
        author.admit(scope, id=id, ground=text("ground"))
    author.recall(scope, query="claim", run=text("run"))
    author.correction(scope, id="home", text=text("said"), fields={text("field"): text("answer")})
    author.publish(scope)
    author.stage(scope, records=[{"text": text("staged")}], batch=text("batch"))
    author.promote(scope, id=promoted, stance=text("stance"), ground=text("ground"))
    author.propose(scope, id=new, text=text("successor"), evidence_refs=refs, supersedes=[old])
    author.challenge(scope, id=old, ground=text("dispute"), evidence_refs=refs)
    procedure = {"id": text("procedure"), "layer": "procedural", "origin": text("origin")}
    author.remember(scope, **procedure, text=text("steps"))
    author.approve_procedure(scope, id=procedure["id"], action_tool=text("tool"), precondition=[text("precondition")])
    author.remember(scope, **procedure, text=text("revised"), metadata={text("key"): text("value")})
    author.append_transcript(scope, role="user", text=text("message"))
    entry = {"id": text("entry"), "kind": text("kind"), "text": text("body")}
    relation = {"from": entry["id"], "to": text("about"), "semantic_class": "causal"}
    author.record(
        scope,
        about=text("about"),
        dimensions=[{"id": text("dimension"), "kind": "timeline"}],
        entries=[entry | {"coordinates": [{"dimension": "timeline", "scope_id": text("dimension")}]}],
        relations=[relation | {name: text(name) for name in ("rel", "why", "confidence")}],
        evidence=[{"id": text("evidence"), "supports": [entry["id"]], "text": text("quote"), "source": text("source")}],
        provenance={"source_kind": "agent", "source_agent": text("agent"), "observed_at": "2026-03-01T09:00:00Z"},
        idempotency_key="key",
    )
    return scope, used


def every_page(ledger, scope):
    author = hostile("author") + CLOSERS
    queries = [(name, {}) for name in PAGES.keys() - {"proof", "dump"}]
    queries += [("account", {"actor": author, "show": show}) for show in ("", "saw")]
    queries += [("run", {"run": hostile("run") + CLOSERS}), ("revert", {"actor": author})]
    queries += [("forget-account", {"account": author}), ("search", {"where": hostile("where")})]
    queries += [("browse", {"scope": "acme"}), ("recall", {"query": hostile("body")}), ("log", {"actor": hostile("a")})]
    queries += [("memory", {"id": each.id, "seen_from": scope + "x"}) for each in ledger.inventory_page(scope).items]
    queries += [("memory", {"id": hostile("missing")}), ("inbox", {"at": hostile("moment")})]
    return [f"{name}?{urlencode({'scope': scope} | query)}" for name, query in queries]


UNLABELLED = """[...document.querySelectorAll("input:not([type=hidden]), select, textarea, button:not([hidden])")]
    .filter((each) => !(each.labels.length || each.ariaLabel || (each.matches("button") && each.textContent.trim())))
    .map((each) => each.outerHTML)"""


def test_hostile_text_in_every_field_stays_text_and_fits_a_phone(small_ledger, sign_in):
    scope, fields = fill_with_hostile_text(small_ledger)
    page = sign_in(small_ledger, hostile("steward"), scope="/", viewport={"width": 360, "height": 700})
    shown = ""
    for address in every_page(small_ledger, scope):
        page.goto(address)
        assert page.locator("body script, img:not(.brand img), [onerror], [onmouseover]").count() == 0, address
        assert set(
            page.evaluate(
                "[...document.querySelectorAll('a')].map((a) => new URL(a.getAttribute('href'), location).protocol)"
            )
        ) <= {"http:", "https:"}
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, address
        assert page.evaluate(UNLABELLED) == []
        shown += page.evaluate(
            "[document.body.textContent, ...[...document.querySelectorAll('input')].map((each) => each.value)].join()"
        )
    # JSON is shown with its quotes escaped.
    assert {field for field in fields if f"{field}\"'><script>" not in shown.replace('\\"', '"')} == set()
