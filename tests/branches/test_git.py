import pytest

from pytest_verifier import InputError
from pytest_verifier.evidence.diff import diff_of
from pytest_verifier.evidence.git import Repository
from tests.branches.repository import Entry, Repo


@pytest.fixture(scope="module")
def origin(tmp_path_factory):
    repo = Repo.create(tmp_path_factory.mktemp("origin"), {"a": "1\n"})
    repo.fork = repo.commit("main", {"a": "2\n"})
    repo.commit("agent/one", {"one": "1\n"})
    repo.commit("agent/two", {"two": "2\n"})
    repo.commit("main", {"a": "3\n"})
    repo.commit("main", {"a": "4\n"})
    return repo


def names(branches):
    return [branch.name for branch in branches]


@pytest.mark.parametrize(
    "options", [[], ["--depth=1"], ["--single-branch"], ["--depth=1", "--branch=agent/one"]]
)
def test_any_clone_finds_remote_branches_and_their_merge_base(origin, tmp_path, options):
    clone = origin.clone(tmp_path / "clone", *options)
    local = clone.git("branch")
    repository = clone.open()
    base, branches = repository.base("main"), repository.branches(["agent/*"])
    repository.fetch(each.commit for each in [base, *branches])
    assert names(branches) == ["agent/one", "agent/two"]
    assert [repository.merge_bases(base.commit, b.commit) for b in branches] == [[origin.fork]] * 2
    assert clone.git("branch") == local


def test_a_shallow_checkout_of_a_fork_is_deepened_though_no_branch_leads_to_it(origin, tmp_path):
    head = origin.commit("fork", {"x": ""}, [origin.fork])
    origin.git("update-ref", "refs/pull/1/head", head)
    origin.git("branch", "-D", "fork")
    checkout = Repo(tmp_path)
    checkout.git("init", "-q")
    checkout.git("remote", "add", "origin", origin.path.as_uri())
    checkout.git("fetch", "-q", "--depth=1", "origin", "refs/pull/1/head")
    repository = checkout.open()
    base = repository.base("main")
    repository.fetch([base.commit])
    assert repository.merge_bases(base.commit, head) == [origin.fork]


def test_a_fetch_runs_no_hook_of_the_checked_out_candidate(origin, tmp_path):
    hook = Entry("100755", f"#!/bin/sh\ntouch '{tmp_path}/ran'\n")
    origin.commit("hooked", {"hooks/reference-transaction": hook}, [origin.fork])
    clone = origin.clone(tmp_path / "clone", "--depth=1", "--branch=hooked")
    clone.git("config", "core.hooksPath", "hooks")
    head = origin.commit("hooked", {"later": ""}, ["hooked"])
    repository = clone.open()
    base = repository.base("main").commit
    repository.fetch([base, head])
    assert repository.merge_bases(base, head) == [origin.fork]
    assert not (tmp_path / "ran").exists()


def test_a_local_branch_stands_for_the_remotes_unless_that_is_named(origin, tmp_path):
    clone = origin.clone(tmp_path / "clone")
    mine = clone.commit("agent/one", {"mine": ""})
    repository = clone.open()
    assert [each.commit for each in repository.branches(["agent/one", "agent/o*"])] == [mine]
    assert repository.branches(["origin/agent/one"])[0].commit != mine


def test_no_tag_or_branch_can_pose_as_the_base(origin, tmp_path):
    clone = origin.clone(tmp_path / "clone")
    main = clone.git("rev-parse", "main")
    impostor = clone.commit("origin/main", {"x": ""})
    clone.git("update-ref", f"refs/heads/{main}", impostor)
    clone.git("tag", "main", impostor)
    assert {clone.open().base(name).commit for name in ("main", "origin/main", main)} == {main}


def test_a_second_merge_base_cannot_conceal_a_revert(tmp_path):
    repo = Repo.create(tmp_path / "repo", {"a": "old\n", "b": "old\n"})
    left, right = repo.commit("left", {"a": "fixed\n"}), repo.commit("right", {"b": "fixed\n"})
    main = repo.commit("main", {"b": "fixed\n"}, [left, right])
    candidate = repo.commit("candidate", {}, [right, left])
    repository = repo.open()
    found = diff_of(repository, repository.merge_bases(main, candidate), candidate)
    assert "=== a (changed)\n@@ -1 +1 @@\n-fixed\n+old" in found.forms[0]


def test_wrong_names_say_what_to_do(origin, tmp_path):
    with pytest.raises(InputError, match="No branch matches 'agnet/\\*'"):
        origin.open().branches(["agnet/*"])
    with pytest.raises(InputError, match="The base '--all' is no branch"):
        origin.open().base("--all")
    with pytest.raises(InputError, match="run this inside one"):
        Repository(tmp_path)


def test_a_commits_files_are_read_through_its_own_links(tmp_path):
    links = {"link": Entry("120000", "real/a"), "outside": Entry("120000", "../elsewhere")}
    repository = Repo.create(tmp_path, {"real/a": "text\n", **links}).open()
    found = [repository.read("main", path) for path in ("link", "outside", "real", "absent")]
    assert found == [b"text\n", None, None, None]
