"""The benchmark's own bookkeeping. The benchmark itself is not run here."""

from benchmarks.figures import Figures, Target, paired_points, rewrite_page

PAGE = "".join(
    f"Prose.\n<!-- figures: {name} -->\n<!-- end -->\n" for name in ("targets", "a", "b")
)


def test_a_rerun_row_replaces_its_own_figures_and_keeps_the_rest(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(PAGE)
    for name, result, met in [("a", "old", True), ("b", "kept", True), ("a", "new", False)]:
        target = Target(f"Row {name}", result, "peer", "goal", met)
        rewrite_page(page, name, Figures([target], f"Details: {result}"))
    assert [line for line in page.read_text().splitlines() if line and "<!--" not in line] == [
        "Prose.",
        "| What | Ours | Beside | Target | Result |",
        "| --- | --- | --- | --- | --- |",
        "| Row a | new | peer | goal | **missed** |",
        "| Row b | kept | peer | goal | met |",
        "Prose.",
        "Details: new",
        "Prose.",
        "Details: kept",
    ]


def test_a_paired_difference_counts_only_the_cases_that_differ():
    assert paired_points([True, False] * 2, [True, False] * 2) == "+0.00 ± 0.00"
    assert paired_points([True] * 4, [True, False] * 2) == "+50.00 ± 25.00"
