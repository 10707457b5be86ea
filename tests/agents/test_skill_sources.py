"""Where skills come from, and what may be in one."""

import shutil

import pytest

from tests.agents.folders import commit, load, mistakes, resolved, skill, write
from treadle_turns.agents.skills.sources import MAX_BYTES, MAX_FILES


def using(*sources, folder="agents"):
    return {f"{folder}/a.yaml": {"prompt": "x", "skills": list(sources)}}


def skills_of(setups, tenant="default"):
    return setups.of(tenant).agents["a"].skills


def test_a_folder_of_skills_gives_each_and_a_later_one_of_a_name_wins(tmp_path):
    files = {
        "agents/all/one/SKILL.md": skill(),
        "agents/all/one/.env": "HIDDEN=1",
        "agents/all/one/notes/deep.md": "Notes.",
        "agents/all/two/SKILL.md": skill("Old."),
        "agents/newer.md": skill("New.", name="two"),
    }
    skills = skills_of(load(tmp_path, files | using("all", "newer.md")))
    assert (list(skills["one"].workspace.files), skills["two"].body) == (["SKILL.md", "notes/deep.md"], "New.")


def test_the_order_of_skills_does_not_change_the_configuration(tmp_path):
    write(tmp_path, {f"agents/{name}.md": skill() for name in "xy"})
    first, second = (
        resolved(load(tmp_path, using(*order)), agent="a") for order in (["x.md", "y.md"], ["y.md", "x.md"])
    )
    assert first.model_dump_json() == second.model_dump_json()


def test_a_git_source_gives_its_pinned_commit_and_is_fetched_once(tmp_path):
    repository = tmp_path / "style.git"
    pinned = commit(repository, {"SKILL.md": skill("Top."), "skills/pdf/SKILL.md": skill("First.")})
    commit(repository, {"skills/pdf/SKILL.md": skill("Second.")})
    files = using(
        {"git": repository.as_uri(), "commit": pinned, "path": "skills"}, {"git": "../style.git", "commit": pinned}
    )

    for _ in range(2):
        skills = skills_of(load(tmp_path, files, work_dir="work"))
        assert {name: each.body for name, each in skills.items()} == {"pdf": "First.", "style": "Top."}
        shutil.rmtree(repository, ignore_errors=True)


def test_a_commit_that_is_not_there_is_named(tmp_path):
    commit(tmp_path / "repo", {"SKILL.md": skill()})
    [found] = mistakes(tmp_path, using({"git": "../repo", "commit": "a" * 40}))
    assert "git could not fetch that commit" in found


def test_a_tenant_takes_skills_from_no_folder_but_its_own(tmp_path):
    inside, outside = (commit(tmp_path / name, {"SKILL.md": skill(name)}) for name in ("acme/repo", "repo"))
    tenants = {"acme": {"agents_dir": "acme"}}
    setups = load(tmp_path, using({"git": "repo", "commit": inside}, folder="acme"), tenants=tenants)
    assert skills_of(setups, "acme")["repo"].body == "acme/repo"

    others = [{"git": git, "commit": outside} for git in ("../repo", (tmp_path / "repo").as_uri())]
    found = mistakes(tmp_path, using("../repo", *others, folder="acme"), tenants=tenants)
    assert ["leads outside" in line or "must be an https://" in line for line in found] == [True] * 3


def test_a_link_is_followed_only_within_the_folder(tmp_path):
    write(tmp_path, {"agents/s/SKILL.md": skill(), "agents/shared.md": "Shared.", "private.txt": "Private."})
    link = tmp_path / "agents/s/link"
    link.symlink_to("../shared.md")
    assert skills_of(load(tmp_path, using("s")))["s"].workspace.files["link"] == b"Shared."
    for target, says in [("../../private.txt", "link leads outside"), (".", "a folder that holds it")]:
        link.unlink()
        link.symlink_to(target)
        assert says in mistakes(tmp_path)[0]


@pytest.mark.parametrize(
    ("files", "says"),
    [
        ({"SKILL.md": "No header."}, "description: "),
        ({"SKILL.md": skill("")}, "no instructions"),
        ({"SKILL.md": skill(name="two words")}, "name: "),
        ({"SKILL.md": "---\nname: s\ndescription: Use when: asked\n---\nx"}, "line 3"),
        ({"SKILL.md": skill(model="sonnet")}, "`model: inherit` in this entry"),
        ({"README.md": "x"}, "has a SKILL.md"),
        ({"SKILL.md": skill(), "big": bytes(MAX_BYTES)}, "500 files or 16 MB"),
        ({"SKILL.md": skill(), **{str(n): "" for n in range(MAX_FILES)}}, "500 files or 16 MB"),
    ],
    ids=range(8),
)
def test_a_faulty_skill_is_named(tmp_path, files, says):
    [found] = mistakes(tmp_path, using("s") | {f"agents/s/{name}": text for name, text in files.items()})
    assert "a.yaml: skills.0 (s): " in found
    assert says in found


def test_an_entry_can_set_a_skills_model_aside(tmp_path):
    files = using({"path": "s.md", "model": "inherit"}) | {"agents/s.md": skill(model="sonnet")}
    assert skills_of(load(tmp_path, files))["s"].model is None
