import pytest

NOTE = "---\nname: Diet\ntags: [food, no]\ncreated: 2026-03-01\n---\n\nAnn is vegetarian.\nNo fish.\n"
GUIDE = "# Guide\n\n## Build\n\n```sh\n# not a heading\nmake\n```\n\n## Tests\nRun them.\n\n## Tests\nTwice.\n"


@pytest.mark.parametrize(
    "content", [NOTE, "\ufeff" + NOTE.replace("\n", "\r\n"), "\n" + NOTE.replace("---\n", "--- \n")]
)
def test_front_matter_becomes_metadata_and_a_time(local, saved, held, content):
    local.import_memories("markdown", saved(content, "diet.md"), scope="acme")
    memory = held(local)["acme", "diet.md"]
    assert (memory.text, memory.occurred_at) == ("Ann is vegetarian.\nNo fish.", "2026-03-01T00:00:00+00:00")
    assert memory.metadata == {"name": "Diet", "tags": ["food", "no"], "created": "2026-03-01"}


@pytest.mark.parametrize(
    "front", ["---\nname: a: b\n---\n", "---\nname: x\n\n", "---\n- list\n---\n", "---\na: &x [1]\nb: *x\n---\n"]
)
def test_broken_front_matter_stays_in_the_text(local, saved, held, front):
    assert local.import_memories("markdown", saved(front + "Likes tea\n"), scope="acme").failed == 0
    ((_, memory),) = held(local).items()
    assert (memory.text, memory.metadata) == (front + "Likes tea", {})


def test_each_section_is_a_memory(local, saved, held):
    local.import_memories("markdown", saved(GUIDE, "CLAUDE.md"), scope="acme")
    assert {id: memory.text for (_, id), memory in held(local).items()} == {
        "CLAUDE.md": "# Guide\n\n## Build\n\n```sh\n# not a heading\nmake\n```",
        "CLAUDE.md#tests": "## Tests\nRun them.",
        "CLAUDE.md#tests~2": "## Tests\nTwice.",
    }


def test_a_folder_gives_its_notes_and_names_one_that_cannot_be_read(local, saved, held):
    notes = {"MEMORY.MD": "Index", "days/2026-03-02.md": "Rain", "empty.md": "\n", "old.md": b"caf\xe9", "a.txt": "No"}
    for name, content in notes.items():
        saved(content, f"notes/{name}")
    folder = saved("No", "notes/.git/x.md").parents[1]
    (folder / "link.md").symlink_to(saved("Elsewhere", "outside.md"))
    done = local.import_memories("markdown", folder, scope="acme")
    assert (done.imported, done.skipped, [each.place for each in done.failures]) == (2, 1, ["old.md"])
    assert held(local)["acme", "days/2026-03-02.md"].occurred_at == "2026-03-02T00:00:00+00:00"
